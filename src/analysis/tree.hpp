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
/// since each of its turns has costs of its own to show. Lighter branches than `least_weight` are left out.
class CallTree {
public:
    CallTree(const FunctionNames& names, std::span<const Sample* const> samples, Recursion recursion,
             double least_weight = 0);

    /// In the order of a Tree.
    void visit(const std::function<void(const TreeNode&)>& see) const;
    [[nodiscard]] Tree nodes() const;

private:
    void add_samples(const FunctionNames& names, std::span<const Sample* const> samples, Recursion recursion);

    /// Each has a function in place of a frame. The first is the root.
    std::vector<StackNode> nodes_{1};
    std::vector<Amount> totals_;
    /// Sorted by node. Few nodes have any.
    std::vector<std::pair<StackId, Amount>> selves_;
    /// The nodes that are heavy enough, by their callers, and then lightest first.
    std::vector<StackId> order_;
};

/// Heavier first, and then by name, so that the order doesn't depend on that of the samples.
bool comes_first(const FunctionNames& names, const TreeNode& a, const TreeNode& b);

}  // namespace kprof::analysis
