#pragma once

#include "events/event_set.hpp"
#include "python/walker.hpp"
#include "record/argument_reader.hpp"
#include "record/record_buffer.hpp"
#include "record/run_accounts.hpp"
#include "record/setup.hpp"
#include "record/worker.hpp"

namespace kprof::record {

/// The draining thread's half of a recording: it empties the rings, reads the events, and counts each loss once.
class Intake {
public:
    /// `walker` may be null.
    Intake(const Setup& setup, python::Walker* walker);

    void begin_run();
    /// Tells whether there was any record of a process or a mapping.
    bool drain(events::EventSet& events);
    /// Such a ring has had no events since the time `from`.
    void note_gap(events::Role ring, u64 from);
    /// All that has been drained since the last pass.
    Worker::Pass take_pass(u64 horizon) { return {buffer_.take(), horizon, buffer_.losses()}; }

    /// Since the start of the part.
    [[nodiscard]] events::EventSet::CounterTimes counter_times(const events::EventSet& events) const;
    /// Both drain what is left, and give what the events counted in the part. The time `end` is now.
    Readings end_part(events::EventSet& events, u64 end);
    Readings end_run(events::EventSet& events);

    /// No record that is still in a ring is older.
    [[nodiscard]] u64 horizon() const { return horizon_; }
    /// The bytes that the other thread has yet to let go of.
    [[nodiscard]] size_t backlog() const { return buffer_.bytes_in_use(); }
    /// The one member that is for the other thread.
    Arguments arguments_of(i32 pid, u64 exec_time) { return arguments_.of(pid, exec_time); }

private:
    void note_if_exec(Bytes record, const events::Decoder& decoder);
    Readings read_events(const events::EventSet& events);
    void count_last_losses(events::EventSet& events);

    const Setup& setup_;
    python::Walker* walker_;
    RecordBuffer buffer_;
    ArgumentReader arguments_;
    Losses losses_before_run_;
    /// What the rings have yet to tell of, and must not count: the walker's overflows, and other records that are
    /// counted already.
    Losses to_discount_;
    /// Samples that are counted already, and that only the rings which were full then can tell of.
    u64 advanced_ = 0;
    /// What the events have counted as lost in this run, though the rings had room: Linux 7.3 counts the periods that
    /// a late timer skips. Their time is in the run's account.
    u64 skipped_periods_ = 0;
    u64 horizon_ = 0;
    /// When the current part began.
    Readings earlier_readings_;
};

}  // namespace kprof::record
