#pragma once

#include <deque>
#include <unordered_map>

#include "collect/sample_outlet.hpp"
#include "events/records.hpp"

namespace kprof::collect {

/// Pairs the stack at which a thread blocked with the switch that woke it, and weighs it by the time between.
/// Stacks are built in batches, so each switch waits here until the samples before it have theirs.
class WaitPairer {
public:
    explicit WaitPairer(SampleOutlet& outlet) : outlet_(outlet) {}

    /// `position` is the number of samples of the batch that came before.
    void note_switch(const events::SwitchRecord& record, u64 time, size_t position);
    void note_exit(const events::Task& task, u64 time, size_t position);
    /// Acts on the switches that came before the batch's sample at `position`.
    void catch_up(size_t position);

    /// The idle task waits for nothing.
    static bool can_wait(const events::Task& task) { return task.tid > 0; }
    void block(i32 tid, const StackedSample& sample) { blocked_[tid] = sample; }
    /// Only what comes after `time` counts of any wait.
    void count_from(u64 time) { earliest_ = time; }
    /// Threads that are still blocked are charged up to `time`.
    void end_run(u64 time);

private:
    enum class Change { wakes, was_not_blocked };
    struct Switch {
        size_t position = 0;
        i32 tid = 0;
        u64 time = 0;
        Change change = Change::wakes;
    };

    void charge(StackedSample wait, u64 until);

    SampleOutlet& outlet_;
    u64 earliest_ = 0;
    std::deque<Switch> switches_;
    std::unordered_map<i32, StackedSample> blocked_;
};

}  // namespace kprof::collect
