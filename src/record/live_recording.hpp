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
    /// `length` is in microseconds. With an `output`, the whole recording is also written as a trace, which must keep
    /// every stack.
    LiveRecording(const Setup& setup, u64 length, trace::Writer::Output output);

    Recording& operator*() { return recording_; }
    Recording* operator->() { return &recording_; }

    /// `deliver` is called soon, from another thread.
    void take_snapshot(std::function<void(Snapshot)> deliver);
    /// Later snapshots have nothing from before now.
    void zero();

private:
    void add(const Sample& sample) override;
    void renamed(FrameId frame) override;
    void flush() override;
    void close() override;

    void drop_before(u64 time);
    Snapshot snapshot_at(const Recording::Moment& moment);
    void forget_if_grown(const Profile& snapshot);

    u64 length_;
    u64 from_ = 0;
    std::deque<Sample> samples_;
    /// The losses up to each of some times, of which the first is not after `from_`.
    std::deque<std::pair<u64, Losses>> losses_{{}};
    Profile profile_;
    std::unique_ptr<trace::Writer> writer_;
    Recording recording_;
};

}  // namespace kprof::record
