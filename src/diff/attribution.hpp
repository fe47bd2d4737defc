#pragma once

#include <map>
#include <vector>

#include "diff/matching.hpp"

namespace kprof::diff {

/// Looks in the stacks for why a function's cost grew. Functions are positions in the matching.
class Attribution {
public:
    Attribution(const Sides<const Selection*>& sides, const Matching& matching, const Observations& observations);

    /// What other functions lost that this one may have taken over, by inlining, outlining, a new name or another
    /// image. `shrank` says which functions got cheaper beyond doubt.
    [[nodiscard]] std::map<u32, double> donors(u32 function, const std::vector<bool>& shrank) const;
    /// For each function, whether it called this one in the old runs, from near or far.
    [[nodiscard]] std::vector<bool> old_callers(u32 function) const;
    [[nodiscard]] double loss(u32 function) const { return cost(function, 0) - cost(function, 1); }
    /// From the outermost caller that most of the growth came through, down to the function.
    [[nodiscard]] std::vector<u32> growth_path(u32 function) const;

private:
    [[nodiscard]] double runs(size_t side) const { return static_cast<double>(observations_.total[side].size()); }
    [[nodiscard]] double cost(u32 function, size_t side) const { return mean(observations_.functions[function][side]); }
    [[nodiscard]] bool is_absent(u32 function, size_t side) const {
        return cost(function, side) <= 0.05 * cost(function, 1 - side);
    }
    /// The own cost of each function that ran somewhere beneath `function`, for a run.
    [[nodiscard]] std::map<u32, double> beneath(u32 function, size_t side) const;
    /// The own cost of `function` under each of its callers, near or far.
    [[nodiscard]] std::map<u32, double> by_caller(u32 function, size_t side) const;

    Sides<const Selection*> sides_;
    const Matching& matching_;
    const Observations& observations_;
    bool has_stacks_ = false;
};

}  // namespace kprof::diff
