#pragma once

#include <optional>
#include <string>
#include <vector>

namespace kprof::diff {

/// What decides the verdict.
struct Judged {
    bool cost = true;
    bool elapsed = false;
    bool memory = false;
};

struct ComparisonOptions {
    /// What isn't given depends on whether the runs were interleaved.
    std::optional<double> threshold;
    std::optional<double> min_share;
    std::optional<double> total_threshold;
    std::optional<double> elapsed_threshold;
    std::optional<double> memory_threshold;
    std::vector<std::string> ignore;
    Judged judged;
    /// Only part of each run is selected, so its CPU time is no total for it.
    bool filtered = false;
    /// The user named the event, so that CPU time can't stand in for cycles.
    bool event_is_named = false;
    /// The user named off-cpu beside it, so blocked time is a cost too.
    bool waits_are_cost = false;

    /// The part of the usual chance of a false alarm that this comparison may take, as one of several.
    double allowance = 1;
    /// Counts from 0 the looks at a series that may go on. Nothing for the verdict at its end.
    std::optional<unsigned> look;

    /// For runs whose number depends on what they show. Half goes to the end, and the looks share the other half.
    [[nodiscard]] double open_ended_allowance() const {
        return allowance * (look ? 2.0 / ((*look + 4.0) * (*look + 5.0)) : 0.5);
    }
};

}  // namespace kprof::diff
