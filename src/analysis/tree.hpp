#pragma once

#include <span>
#include <vector>

#include "analysis/selection.hpp"

namespace kprof::analysis {

/// Trees are flat lists in which a node's children follow it, heaviest first, one level deeper. Stacks can be thousands
/// of frames deep, so nothing that walks them recurses.
struct TreeNode {
    u32 depth = 0;
    FunctionId function = 0;
    Amount total;
    Amount self;
};
using Tree = std::vector<TreeNode>;

enum class Recursion { keep, fold };

/// From the roots down. Folding makes one node of a function that calls itself.
Tree call_tree(const FunctionNames& names, std::span<const Sample* const> samples, Recursion recursion,
               double least_weight = 0);

/// The callers of the samples' innermost frames, from the nearest outwards, with recursion folded.
Tree caller_tree(const FunctionNames& names, std::span<const Sample* const> samples, double least_weight);

}  // namespace kprof::analysis
