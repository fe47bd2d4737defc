#pragma once

#include "events/event_set.hpp"
#include "record/cpu_times.hpp"
#include "record/hotplug.hpp"
#include "record/options.hpp"
#include "record/reconcile.hpp"

namespace kprof::record {

/// Reads what the kernel has accounted to the machine and to the target, at both ends of the time that is sampled.
class Meter {
public:
    /// Of a command and all its descendants, so far.
    using CommandUsage = std::function<Usage()>;

    /// `proc` is where this PID namespace's processes are.
    Meter(const Options& options, std::string proc, const events::Target& target, CommandUsage command_usage);

    void start();
    /// An attached process can't be asked once it is gone, so this is for every few dozen milliseconds.
    void look();
    /// For when the target has been replaced by another, whose usage starts afresh.
    void forget_usage() { first_usage_.reset(); }
    /// Since the start; nothing for whole CPUs.
    std::optional<Usage> usage_so_far();
    /// Of the time since the start, or since the last call.
    Evidence take_evidence(Hotplug& hotplug);

private:
    std::optional<Usage> read_target();
    [[nodiscard]] std::optional<Usage> read_cgroup() const;
    Usage read_attached();

    const Options& options_;
    std::string proc_;
    const events::Target& target_;
    CommandUsage command_usage_;
    /// The attached processes, or with -t the threads, as they were last seen.
    std::map<i32, ProcessTimes> attached_;
    u64 started_ = 0;
    MachineTimes first_machine_;
    std::optional<Usage> first_usage_;
};

}  // namespace kprof::record
