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

/// From the roots down. Folding makes one node of a function that calls itself directly; a longer cycle is kept,
/// since each of its turns has costs of its own to show.
Tree call_tree(const FunctionNames& names, std::span<const Sample* const> samples, Recursion recursion,
               double least_weight = 0);

/// Heavier first, and then by name, so that the order doesn't depend on that of the samples.
bool comes_first(const FunctionNames& names, const TreeNode& a, const TreeNode& b);

}  // namespace kprof::analysis
