#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diff/matching.hpp"
#include "diff/options.hpp"
#include "diff/side.hpp"

namespace kprof::diff {

/// How the cost of each function, and the total, differ between runs that were all made in one manner.
struct Cost {
    struct Row {
        /// Positions in the matching.
        u32 function = 0;
        std::vector<u32> path;
        Change change;
        Verdict verdict = Verdict::unchanged;
        bool ignored = false;
        /// It is `inconclusive` only because it can't be called unchanged, and has no say in the verdict.
        bool is_aside = false;

        [[nodiscard]] bool has_say() const { return !ignored && !is_aside; }
    };

    Verdict verdict = Verdict::unchanged;
    Verdict total_verdict = Verdict::unchanged;
    Run::Manner manner = Run::Manner::alone;
    Change total;
    /// The same without the ignored functions, and the change in its logarithm.
    Change judged_total;
    std::optional<Difference> log_change;
    std::string total_unit;
    bool total_is_cpu_time = false;
    /// The mean of the old runs' summed rows.
    double whole = 0;
    Limits limits;
    bool has_too_few_samples = false;
    /// More runs would hardly show a regression.
    bool regression_is_ruled_out = false;
    /// Regressions first, the largest first.
    std::vector<Row> rows;
    std::vector<std::string> notes;

    void sort_rows();
};

/// `allowance` is the part of the usual chance of a false alarm that it may take.
Cost compare_cost(const Sides<Side>& sides, const Matching& matching, const ComparisonOptions& options,
                  double allowance);

}  // namespace kprof::diff
