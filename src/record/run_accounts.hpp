#pragma once

#include "collect/collector.hpp"
#include "record/reconcile.hpp"

namespace kprof::record {

/// What the events had counted at some moment of a run.
struct Readings {
    /// For each of the plan's events.
    std::vector<events::EventSet::Totals> totals;
    events::EventSet::CounterTimes times;

    [[nodiscard]] Readings since(const Readings& earlier) const;
};

/// Settles the account of each run of one profile.
class RunAccounts {
public:
    RunAccounts(const events::Plan& plan, Profile& profile, collect::Collector& collector)
        : plan_(plan), profile_(profile), collector_(collector) {}

    void begin(const Run& run);
    /// What `evidence` says of samples and counters is filled in here.
    void close(Run run, const Readings& readings, Evidence evidence);
    /// Where recording the switches has slowed the runs.
    void warn_of_switches();

private:
    const events::Plan& plan_;
    Profile& profile_;
    collect::Collector& collector_;
    Losses losses_of_earlier_runs_;
    /// Of the runs whose times are to be believed.
    u64 sampled_switches_ = 0;
    u64 cpu_time_ = 0;
};

}  // namespace kprof::record
