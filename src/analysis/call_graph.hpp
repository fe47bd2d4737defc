#pragma once

#include <optional>
#include <vector>

#include "analysis/call_times.hpp"

namespace kprof::analysis {

/// Each function with its callers and callees. A sample counts once for a function however often it recurs: towards
/// the caller of its outermost call, and towards the callee of its innermost one. So the arcs on either side add up to
/// the function's total, less what it spent itself.
struct CallGraph {
    struct Node {
        FunctionId function = 0;
        Amount self;
        Amount total;
        /// From other functions, and from itself; only where calls were counted or timed.
        std::optional<double> calls;
        double recursive_calls = 0;
        /// Set if it was timed.
        std::shared_ptr<const CallTimes> times;
        /// Numbered from 1, where time was estimated from call counts.
        u32 cycle = 0;
        /// Positions in `arcs`, heaviest first.
        std::vector<size_t> callers;
        std::vector<size_t> callees;
    };
    /// A part of a function's total, and how much of that part the callee spent itself.
    struct Share {
        Amount total;
        Amount in_callee;
    };
    struct Arc {
        /// Positions in `nodes`.
        size_t caller = 0;
        size_t callee = 0;
        Share of_callee;
        Share of_caller;
        std::optional<double> calls;
    };

    std::vector<Node> nodes;
    std::vector<Arc> arcs;
    /// There are call counts but no stacks, so each call was assumed to cost the same, as gprof does.
    bool estimated = false;

    /// Positions in `nodes`, largest first.
    [[nodiscard]] std::vector<size_t> by_self() const;
    [[nodiscard]] std::vector<size_t> by_total() const;
};

CallGraph call_graph(const Selection& selection);

/// Shares each function's time among its callers in proportion to their calls. Cycles count as one function.
void estimate_from_calls(CallGraph& graph);

}  // namespace kprof::analysis
