#pragma once

#include <vector>

#include "analysis/wait_causes.hpp"
#include "diff/figures.hpp"
#include "diff/matching.hpp"

namespace kprof::diff {

/// Blocked time that grew, under the innermost function that the user may have written.
struct Wait {
    /// Positions in the matching.
    u32 function = 0;
    std::vector<u32> path;
    WaitCause cause = WaitCause::unknown;
    Change change;
    /// By its own test, which few runs can't pass.
    Verdict verdict = Verdict::unchanged;
};

struct GrownWaits {
    std::vector<Wait> waits;
    /// Go's scheduler waited longer, which says nothing of the goroutine or of what it waits for.
    bool has_goroutines = false;
};

/// The waits that explain a good part of a longer run, the likeliest cause first. Those that only last longer because
/// the run does, as a parent's for its child, are left out.
GrownWaits find_grown_waits(const Sides<Side>& sides, const Matching& matching, const ComparisonOptions& options,
                            double allowance);

}  // namespace kprof::diff
