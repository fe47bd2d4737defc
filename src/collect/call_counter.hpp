#pragma once

#include "collect/kernel_frames.hpp"
#include "collect/sample_outlet.hpp"

namespace kprof::collect {

/// Sums the traced calls of kernel functions by millisecond, thread, caller and callee.
class CallCounter {
public:
    CallCounter(Interner& interner, KernelFrames& kernel, SampleOutlet& outlet)
        : interner_(interner), kernel_(kernel), outlet_(outlet) {}

    void count(const events::SampleRecord& record, EventId event, ThreadId thread, u64 time);
    /// Hands on the sums so far, stamped with the time of their first call.
    void settle();

private:
    Interner& interner_;
    KernelFrames& kernel_;
    SampleOutlet& outlet_;
    /// By event, and by thread and stack.
    WordPairMap<u64> counts_;
    u64 first_time_ = 0;
};

}  // namespace kprof::collect
