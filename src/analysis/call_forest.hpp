#pragma once

#include <array>
#include <deque>

#include "analysis/selection.hpp"

namespace kprof::analysis {

/// The call trees of one selection, or of two side by side, in which a branch is worked out only when it is opened. A
/// function that calls itself directly is one branch, as in `call_tree`.
class CallForest {
public:
    using Weights = std::array<double, 2>;
    enum class Towards { callers, callees };

    struct Side {
        /// It must outlive the forest.
        const Selection* selection = nullptr;
        /// For each of its functions, a number that the sides share.
        std::vector<u32> numbers;
        double scale = 1;
    };
    /// A node of a side's stacks, and the part of the branch's weight that passes through it.
    struct Stop {
        StackId stack = empty_stack;
        u32 side = 0;
        double weight = 0;
    };
    struct Branch {
        u32 function = 0;
        Towards towards = Towards::callees;
        Weights total{};
        /// Only towards callees.
        Weights self{};
        bool leads_on = false;
        /// Direct calls of its function by itself were folded into it.
        bool is_recursive = false;
        /// It is a part of the self cost of the function that it started from, and not of its total.
        bool is_of_self = false;

        [[nodiscard]] double size() const { return std::max(std::abs(total[0]), std::abs(total[1])); }

    private:
        friend class CallForest;
        std::vector<Stop> stops_;
        std::optional<std::vector<Branch*>> next_;
    };
    /// Where a function stands in the tree from the roots.
    struct Occurrence {
        Weights total{};
        Stop stop;
    };

    /// Nothing is worked out yet.
    explicit CallForest(std::vector<Side> sides);

    /// It is of no function, and leads to the roots.
    Branch& whole();
    /// All the outermost calls of a function.
    Branch& total_of(u32 function, Towards towards);
    /// The samples in the function itself, towards their callers.
    Branch& self_of(u32 function);
    /// Heaviest first.
    const std::vector<Branch*>& open(Branch& branch);
    /// For a profile that has estimates in place of stacks.
    Branch& dead_end(u32 function, Towards towards, double weight);

    /// Of the marked functions, those with no marked one above them; heaviest first.
    std::vector<Occurrence> occurrences(const std::vector<bool>& functions);
    /// The functions of the branches that lead there from `whole`.
    [[nodiscard]] std::vector<u32> path_to(const Occurrence& occurrence) const;

private:
    /// A node of the stacks, linked to those on top of it that have samples.
    struct Node {
        double total = 0;
        StackId first_callee = empty_stack;
        StackId next_sibling = empty_stack;
    };
    struct Stacks {
        Side side;
        std::vector<u32> numbers_of_frames;
        std::vector<Node> nodes;

        [[nodiscard]] const Profile& profile() const { return side.selection->profile(); }
        [[nodiscard]] u32 function_at(StackId stack) const { return numbers_of_frames[profile().leaf(stack)]; }
    };

    void link();
    /// Gives `visit` each stop that lies one call further, and returns the weight that goes no further.
    template <typename Visit>
    Weights follow(Branch& branch, const Visit& visit);
    void settle(Branch& branch);

    std::vector<Stacks> sides_;
    std::deque<Branch> branches_;
    Branch* whole_ = nullptr;
    /// By function, and by direction unless it is of self cost.
    std::map<std::pair<u32, std::optional<Towards>>, Branch*> starts_;
    std::vector<StackId> waiting_;
};

}  // namespace kprof::analysis
