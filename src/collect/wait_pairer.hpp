#pragma once

#include <deque>
#include <unordered_map>

#include "collect/sample_outlet.hpp"
#include "profile/importer.hpp"

namespace kprof::collect {

/// A wait lasts from a thread's switch out to its switch in, and has the stack of the sample just before it.
/// Stacks are built in batches, so each switch waits here until the samples before it have theirs. `position` is the
/// number of those.
class WaitPairer {
public:
    explicit WaitPairer(SampleOutlet& outlet) : outlet_(outlet) {}

    /// `stand_in` is for a wait that has no sample of its own; without one, such a wait is left out.
    void note_block(i32 tid, u64 time, size_t position, const std::optional<StackedSample>& stand_in);
    void note_wake(i32 tid, u64 time, size_t position);
    /// The thread was only preempted, or it has exited.
    void note_no_wait(i32 tid, size_t position);
    /// Any thread may have woken unseen in this stretch.
    void note_gap(u64 time, u64 until, size_t position);

    /// Acts on the switches that came before the batch's sample at `position`.
    void catch_up(size_t position);
    /// `is_last` is for the switch of a thread that will never run again.
    void offer_stack(i32 tid, const StackedSample& sample, bool is_last) { waits_[tid] = {sample, is_last}; }

    /// Only what comes after `time` counts of any wait.
    void count_from(u64 time) { earliest_ = time; }
    /// Threads that are still blocked are charged up to `time`.
    void end_run(u64 time);
    /// The same, but their waits go on.
    void end_part(u64 time);
    /// Those waits then get the ids of the next profile.
    void begin_part(Importer& from_last);
    [[nodiscard]] bool had_gap() const { return end_of_gap_ > part_began_; }
    [[nodiscard]] bool had_gap_in_earlier_part() const { return end_of_gap_ != 0 && !had_gap(); }

private:
    enum class Change { blocks, wakes, does_not_wait, gap };
    struct Switch {
        Change change = Change::wakes;
        size_t position = 0;
        i32 tid = 0;
        u64 time = 0;
        std::optional<StackedSample> stand_in;
        u64 end_of_gap = 0;
    };
    struct Wait {
        StackedSample stacked;
        bool is_last = false;
        bool has_begun = false;
    };

    void begin(const Switch& block);
    void charge(const Wait& wait, u64 until);

    SampleOutlet& outlet_;
    u64 earliest_ = 0;
    u64 end_of_gap_ = 0;
    u64 part_began_ = 0;
    std::deque<Switch> switches_;
    std::unordered_map<i32, Wait> waits_;
};

}  // namespace kprof::collect
