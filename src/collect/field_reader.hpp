#pragma once

#include <span>

#include "collect/kernel_frames.hpp"
#include "events/event_spec.hpp"

namespace kprof::collect {

/// Keeps the fields of tracepoints. An address in the kernel becomes the name of its symbol, or else a number of its
/// own such as #12, so that objects can be told apart although the trace holds no address.
class FieldReader {
public:
    FieldReader(Profile& profile, Interner& interner, KernelFrames& kernel)
        : profile_(profile), interner_(interner), kernel_(kernel) {}

    FieldsId read(std::span<const events::TracepointField> fields, Bytes raw, u64 time);
    void forget_objects() { numbers_ = {}; }

private:
    Profile& profile_;
    Interner& interner_;
    KernelFrames& kernel_;
    WordMap<size_t> numbers_;
};

}  // namespace kprof::collect
