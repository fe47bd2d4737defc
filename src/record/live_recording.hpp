#pragma once

#include <deque>

#include "record/recording.hpp"
#include "trace/writer.hpp"

namespace kprof::record {

/// The latest stretch of a recording that goes on.
struct Snapshot {
    /// Its times count from the start of the stretch. An image has the same id in every snapshot.
    Profile profile;
    /// Where that lies in the whole recording.
    Window window;
};

/// A recording that keeps only its latest samples, and forgets the stacks and threads of the others.
class LiveRecording : private SampleSink {
public:
    /// `length` is in microseconds; without one, a snapshot has what came since the last. With an `output`, the whole
    /// recording is also written as a trace, which must keep every stack.
    LiveRecording(const Setup& setup, std::optional<u64> length, trace::Writer::Output output);

    Recording& operator*() { return recording_; }
    Recording* operator->() { return &recording_; }

    /// `deliver` is called soon, from another thread. `usage` is what the kernel has accounted to the target so far.
    void take_snapshot(const std::optional<Usage>& usage, std::function<void(Snapshot)> deliver);
    /// Later snapshots have nothing from before now.
    void zero(const std::optional<Usage>& usage);
    /// Nothing was drained for a long time, as after Ctrl-Z.
    void note_stop() { ++stops_; }

private:
    /// Totals up to a time.
    struct Mark {
        u64 time = 0;
        Losses losses;
        /// In nanoseconds: the CPU time that the samples stand for.
        double sampled = 0;
        std::optional<Usage> usage = Usage();
        /// How often kprof was stopped.
        u64 stops = 0;
    };

    void add(const Sample& sample) override;
    void renamed(FrameId frame) override;
    void flush() override;
    void close() override;

    void drop_before(u64 time);
    Snapshot snapshot_at(const Recording::Moment& moment, const std::optional<Usage>& usage);
    void warn_of_missed_time(Diagnostics& warnings) const;
    void forget_if_grown(const Profile& snapshot);

    std::optional<u64> length_;
    u64 from_ = 0;
    std::deque<Sample> samples_;
    /// The first is not after `from_`.
    std::deque<Mark> marks_{Mark()};
    double sampled_ = 0;
    std::atomic<u64> stops_ = 0;
    Profile profile_;
    /// The event whose samples stand for CPU time, if any does.
    std::optional<EventId> timer_;
    std::unique_ptr<trace::Writer> writer_;
    Recording recording_;
};

}  // namespace kprof::record
