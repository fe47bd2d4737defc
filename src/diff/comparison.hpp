#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diff/matching.hpp"

namespace kprof::diff {

struct ComparisonOptions {
    /// What isn't given depends on whether the runs were interleaved.
    std::optional<double> threshold;
    std::optional<double> min_share;
    std::optional<double> total_threshold;
    std::vector<std::string> ignore;
    /// Only part of each run is selected, so its CPU time is no total for it.
    bool filtered = false;
    /// The user named the event, so that CPU time can't stand in for cycles.
    bool event_is_named = false;
};

struct Comparison {
    struct Row {
        /// Positions in the matching.
        u32 function = 0;
        std::vector<u32> path;
        Change change;
        Verdict verdict = Verdict::unchanged;
        bool ignored = false;
        /// It is `inconclusive` only because it can't be called unchanged, and has no say in the verdict.
        bool is_aside = false;
    };

    Verdict verdict = Verdict::unchanged;
    Verdict total_verdict = Verdict::unchanged;
    bool interleaved = false;
    Sides<size_t> runs{};
    std::string event;
    std::string unit;
    Change total;
    /// The same without the ignored functions.
    Change judged_total;
    std::string total_unit;
    bool total_is_cpu_time = false;
    /// The mean of the old runs' summed rows.
    double whole = 0;
    Limits limits;
    Matching matching;
    /// Regressions first, the largest first.
    std::vector<Row> rows;
    /// What the verdict rests on, or can't vouch for.
    std::vector<std::string> notes;

    [[nodiscard]] const Matching::Function& function_of(const Row& row) const {
        return matching.functions[row.function];
    }
};

/// Throws unless the profile, called `name`, can stand for whole and successful runs of `event`.
void require_sound(const Profile& profile, const Event& event, const std::string& name);
/// Throws unless the two events measure the same thing.
void require_alike(const Sides<const Event*>& events, const Sides<std::string>& names);

/// Each run is one observation. The samples must have kept their runs.
Comparison compare(const Sides<const Selection*>& sides, const ComparisonOptions& options);

}  // namespace kprof::diff
