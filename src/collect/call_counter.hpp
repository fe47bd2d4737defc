#pragma once

#include "collect/kernel_frames.hpp"
#include "collect/sample_outlet.hpp"

namespace kprof::collect {

/// Sums the traced calls of kernel functions by thread, caller and callee.
class CallCounter {
public:
    CallCounter(Interner& interner, KernelFrames& kernel, SampleOutlet& outlet)
        : interner_(interner), kernel_(kernel), outlet_(outlet) {}

    void count(const events::SampleRecord& record, EventId event, ThreadId thread, u64 time);
    /// Hands on the sums so far, stamped with `time`.
    void settle(u64 time);

private:
    Interner& interner_;
    KernelFrames& kernel_;
    SampleOutlet& outlet_;
    /// By event, and by thread and stack.
    WordPairMap<u64> counts_;
};

}  // namespace kprof::collect
