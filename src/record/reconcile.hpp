#pragma once

#include <optional>

#include "collect/sample_outlet.hpp"
#include "events/event_set.hpp"
#include "profile/profile.hpp"
#include "record/cpu_times.hpp"

namespace kprof::record {

/// All that is known of where one run's CPU time went. Times are in nanoseconds.
struct Evidence {
    /// Of the event that the account is of.
    events::EventSet::Totals counter;
    collect::CollectedCounts::OfEvent samples;
    /// In which it waited for a hardware counter.
    u64 time_without_counter = 0;
    bool kernel_is_refused = false;
    u64 lost_samples = 0;
    u64 throttles = 0;
    /// Of those pauses whose end was recorded.
    u64 throttled_time = 0;

    /// Where threads are sampled.
    u64 periods_begun = 0;
    Account unsampled_processes;
    std::optional<Usage> usage;
    /// That is of a command, from its start to its end.
    bool is_whole_command = false;
    std::vector<Account::Party> survivors;

    u64 duration = 0;
    /// Of the CPUs that were sampled, and online throughout.
    CpuTimes machine;
    u64 cpus = 0;
    u64 switches_of_machine = 0;
    /// The events are those of CPUs, rather than of threads; and not only for a cgroup.
    bool is_of_cpus = false;
    bool is_of_whole_cpus = false;
    bool had_passing_cpus = false;
    u64 time_of_returned_cpus = 0;
};

/// Shares what sampling missed among its causes, each up to what the evidence allows.
Account reconcile(const Event& event, const Evidence& evidence);

}  // namespace kprof::record
