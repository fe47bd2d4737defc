#pragma once

#include <vector>

#include "base/clock.hpp"
#include "collect/stack_advice.hpp"
#include "profile/tally.hpp"

namespace kprof::collect {

struct CollectedCounts {
    u64 samples = 0;
    StackFaults stacks;
    /// For each event, in the current run.
    std::vector<double> weights;
};

/// A sample with its stack, still on the kernel's clock.
struct StackedSample {
    Sample sample;
    u64 time = 0;
    std::optional<CutReason> cut;
};

/// Where the collector's roles hand in their samples. It gives them their run and time, and counts them.
class SampleOutlet {
public:
    explicit SampleOutlet(SampleSink& sink) : sink_(sink) {}

    /// An `epoch` of 0 is settled by the first call of `note_time`.
    void begin_run(RunId run, u64 epoch, size_t events) {
        run_ = run;
        epoch_ = epoch;
        counts.weights.assign(events, 0);
    }
    void note_time(u64 time) { epoch_ = epoch_ != 0 ? epoch_ : time; }

    void deliver(const StackedSample& stacked) {
        ++counts.samples;
        if (stacked.cut) ++counts.stacks.cut[static_cast<size_t>(*stacked.cut)];
        counts.weights[stacked.sample.event] += stacked.sample.weight;
        deliver_sum(stacked.sample, stacked.time);
    }
    /// For what was counted rather than sampled.
    void deliver_sum(Sample sum, u64 time) {
        sum.run = run_;
        sum.time = time > epoch_ ? (time - epoch_) / microsecond : 0;
        sink_.add(sum);
    }

    CollectedCounts counts;

private:
    SampleSink& sink_;
    RunId run_ = 0;
    u64 epoch_ = 0;
};

}  // namespace kprof::collect
