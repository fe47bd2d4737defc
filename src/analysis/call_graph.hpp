#pragma once

#include <deque>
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
        /// Numbers of arcs, heaviest first.
        std::vector<u32> callers;
        std::vector<u32> callees;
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

    /// There may be millions of arcs. Most have no calls and, outside recursion, the same two shares.
    class Arcs {
    public:
        [[nodiscard]] Arc operator[](u32 number) const;
        /// Returns the number of the arc between them, and whether it is new.
        std::pair<u32, bool> find_or_add(u32 caller, u32 callee);
        void charge(u32 number, const Share& share, bool to_callee, bool to_caller);
        void add_calls(u32 number, double calls);
        /// No more will be looked for.
        void close() { slots_ = {}; }

    private:
        static constexpr u32 none = ~u32{0};
        struct Usual {
            u32 caller = 0;
            u32 callee = 0;
            Share of_callee;
            u32 rest = none;
        };
        struct Rest {
            Share of_caller;
            std::optional<double> calls;
        };

        Rest& rest_of(Usual& arc);
        u32& slot_for(u32 caller, u32 callee);

        std::deque<Usual> usual_;
        std::deque<Rest> rests_;
        /// Open addressing over the numbers alone.
        std::vector<u32> slots_ = std::vector<u32>(64, none);
    };

    std::vector<Node> nodes;
    Arcs arcs;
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
