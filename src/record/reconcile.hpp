#pragma once

#include <optional>

#include "collect/sample_outlet.hpp"
#include "events/event_set.hpp"
#include "profile/profile.hpp"
#include "record/descendants.hpp"

namespace kprof::record {

/// All that is known of where one run's CPU time went. Times are in nanoseconds.
struct Evidence {
    /// Of the event that the account is of.
    events::EventSet::Totals counter;
    collect::CollectedCounts::OfEvent samples;
    bool is_software = true;
    bool kernel_is_refused = false;
    u64 lost_samples = 0;
    u64 throttles = 0;

    /// Where threads are sampled.
    u64 periods_begun = 0;
    Account unsampled_processes;
    /// Where those are a command's, from its start to its end.
    std::optional<Usage> usage;

    /// Over the run, on the CPUs that were sampled.
    CpuTimes machine;
    u64 cpus = 0;
    bool is_of_whole_cpus = false;
    /// Not if some CPU was offline meanwhile.
    bool knows_idle_time = true;
    u64 time_of_returned_cpus = 0;
};

/// Shares what sampling missed among its causes, each up to what the evidence allows.
Account reconcile(const Event& event, const Evidence& evidence);

}  // namespace kprof::record
