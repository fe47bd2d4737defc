#pragma once

#include <functional>
#include <span>
#include <vector>

#include "analysis/tree.hpp"

namespace kprof::analysis {

/// The chains of calls around some frames, as a tree or one by one. Nothing larger than the chains themselves is held,
/// so a tree can be written out however many nodes it has. One object serves many sets of frames in turn.
class CallPaths {
public:
    enum class Direction {
        to_roots,    ///< From the frame to its callers.
        from_roots,  ///< The same, reversed.
        to_leaves,   ///< From the frame to what it calls.
    };
    /// A frame of a sample: `stack` is the sample's own, or an outer part of it.
    struct Start {
        const Sample* sample = nullptr;
        StackId stack = empty_stack;
    };
    struct Step {
        FunctionId function : 31 = 0;
        /// Further calls of the function, and whatever lay between them, were folded into this one.
        u32 recursive : 1 = 0;
    };
    struct Node : TreeNode {
        bool recursive = false;
        /// No sibling follows.
        bool is_last = false;
        double parent_weight = 0;
    };

    /// Folding leaves a function once among the callers or callees: from its first step, a chain goes on where its last
    /// one would.
    CallPaths(const FunctionNames& names, Direction direction, Recursion recursion);

    void load(std::vector<Start> starts);
    /// Whether the function of any of the frames themselves was folded.
    [[nodiscard]] bool starts_recursively() const { return starts_recursively_; }

    /// Depth first, heaviest first, leaving out lighter branches and the first `skipped` steps. It uses the chains up.
    void visit_tree(double least_weight, size_t skipped, const std::function<void(const Node&)>& visit);
    /// Each distinct chain, heaviest first. It uses the chains up.
    using VisitChain = std::function<void(std::span<const Step>, const Amount&, bool is_last)>;
    void visit_chains(double least_weight, const VisitChain& visit);

private:
    /// What is left of a chain, as positions in `steps_`.
    struct Chain {
        Amount amount;
        size_t next = 0;
        size_t end = 0;
    };

    void add_chain(const Start& start);
    void fold(size_t first, bool inwards);

    const FunctionNames& names_;
    Direction direction_;
    Recursion recursion_;
    std::vector<Step> steps_;
    std::vector<Chain> chains_;
    bool starts_recursively_ = false;
    /// For each function, where in its chain it was last put.
    std::vector<u32> positions_;
};

}  // namespace kprof::analysis
