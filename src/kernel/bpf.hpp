#pragma once

#include <map>

#include "base/types.hpp"

namespace kprof::kernel {

/// What kallsyms leaves out.
struct BpfFunction {
    u64 size = 0;
    /// In nanoseconds.
    u64 age = 0;
};

/// Those that are loaded, by address. Empty without privilege.
std::map<u64, BpfFunction> bpf_functions();

}  // namespace kprof::kernel
