#pragma once

#include "base/file.hpp"

namespace kprof::python {

/// A BPF program for perf events that keeps the sample, after a tail call of the one program in its table.
struct Dispatcher {
    Descriptor table;
    Descriptor program;

    /// Without a program, and with errno set, if the kernel refuses.
    static Dispatcher create();
};

}  // namespace kprof::python
