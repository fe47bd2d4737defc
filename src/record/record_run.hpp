#pragma once

#include <functional>

#include "base/reporter.hpp"
#include "record/recording.hpp"
#include "record/run_sampler.hpp"
#include "record/workload.hpp"

namespace kprof::record {

struct RunSettings {
    /// In monotonic time; 0 for none.
    u64 deadline = 0;
    Workload::Streams streams;
    /// Called once samples are being taken and the command has started.
    std::function<void()> started = [] {};
    /// Called by the recording's thread at the end of each part but the last.
    std::function<void(const Summary&)> part_closed;
    bool may_doze = false;
    /// Called every few dozen milliseconds; with `may_doze`, perhaps only once a second.
    std::function<void(RunSampler&)> tick = [](RunSampler& /*meter*/) {};
    /// Once this is true, the run ends as it would at the deadline.
    std::function<bool()> has_had_enough = [] { return false; };
    /// Called when the recording has failed, and the command goes on without it.
    std::function<void()> failed = [] {};
};

struct RunResult {
    /// The command's, or 0 if there is none or it was stopped at the deadline.
    u32 status = 0;
    /// The signal that asked kprof to stop, or 0.
    int signal = 0;
    bool timed_out = false;
    bool cramped = false;
    bool told_of_failure = false;
};

/// Records until the command ends or, without one, until the target is gone or a signal comes; or until the deadline.
RunResult record_run(Recording& recording, const OwnProcess& state, const RunSettings& settings);

}  // namespace kprof::record
