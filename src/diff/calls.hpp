#pragma once

#include <optional>
#include <vector>

#include "diff/matching.hpp"
#include "diff/side.hpp"

namespace kprof::diff {

/// How the timed calls of one function differ. No verdict rests on it.
struct ComparedCalls {
    /// The counts and the total are means for a run, and times are in nanoseconds.
    struct Figures {
        double calls = 0;
        double unpaired = 0;
        double total = 0;
        std::optional<double> mean, p50, p90, p99, max;
    };

    /// A position in the matching.
    u32 function = 0;
    Sides<Figures> sides;
};

/// The largest change in the total first. Empty unless calls were timed on both sides.
std::vector<ComparedCalls> compare_calls(const Sides<const Selection*>& sides, const Matching& matching);

}  // namespace kprof::diff
