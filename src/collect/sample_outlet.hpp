#pragma once

#include <vector>

#include "base/clock.hpp"
#include "collect/python_counts.hpp"
#include "collect/stack_advice.hpp"
#include "profile/tally.hpp"

namespace kprof::collect {

struct CollectedCounts {
    u64 samples = 0;
    StackFaults stacks;
    PythonCounts python;
    struct OfEvent {
        double samples = 0;
        double weight = 0;
        /// The part of the weight that is the idle task's.
        double idle = 0;
    };
    /// In the current run.
    std::vector<OfEvent> events;
};

/// A sample with its stack, still on the kernel's clock.
struct StackedSample {
    Sample sample;
    u64 time = 0;
    std::optional<CutReason> cut;
    bool is_idle = false;
    PythonOutcome python = PythonOutcome::not_in_python;
};

/// Where the collector's roles hand in their samples. It gives them their run and time, and counts them.
class SampleOutlet {
public:
    explicit SampleOutlet(SampleSink& sink) : sink_(sink) {}

    /// An `epoch` of 0 is settled by the first call of `note_time`.
    void begin_run(RunId run, u64 epoch, size_t events) {
        run_ = run;
        epoch_ = epoch;
        counts.events.assign(events, {});
    }
    void note_time(u64 time) { epoch_ = epoch_ != 0 ? epoch_ : time; }

    [[nodiscard]] u64 since_start(u64 time) const { return time - std::min(time, epoch_); }

    void deliver(const StackedSample& stacked) {
        ++counts.samples;
        if (stacked.cut) ++counts.stacks.cut[static_cast<size_t>(*stacked.cut)];
        counts.python.add(stacked.python);
        CollectedCounts::OfEvent& sums = counts.events[stacked.sample.event];
        sums.samples += 1;
        sums.weight += stacked.sample.weight;
        sums.idle += stacked.is_idle ? stacked.sample.weight : 0;
        deliver_sum(stacked.sample, stacked.time);
    }
    /// For what was counted rather than sampled.
    void deliver_sum(Sample sum, u64 time) {
        sum.run = run_;
        sum.time = since_start(time) / microsecond;
        sink_.add(sum);
    }

    CollectedCounts counts;

private:
    SampleSink& sink_;
    RunId run_ = 0;
    u64 epoch_ = 0;
};

}  // namespace kprof::collect
