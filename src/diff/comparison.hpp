#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diff/calls.hpp"
#include "diff/cost.hpp"
#include "diff/figures.hpp"
#include "diff/waits.hpp"

namespace kprof::diff {

enum class Method { separate, alternating, together };
std::string_view name_of(Method method);

/// All that two sets of runs tell of each other.
struct Comparison {
    /// The worst of those that are judged.
    Verdict verdict = Verdict::unchanged;
    Judged judged;
    Method method = Method::separate;
    /// Of the runs in the method's manner, and of those alone.
    Sides<size_t> runs{};
    Sides<size_t> runs_alone{};
    std::string event;
    std::string unit;
    EventKind event_kind = EventKind::sampled;
    Matching matching;

    Cost cost;
    /// Where there are runs of both manners, the total in each. `cost` has one of them.
    std::optional<Change> total_together;
    std::optional<Change> total_alone;
    std::optional<Figure> elapsed;
    std::optional<Figure> memory;
    /// Why the elapsed time grew or, if they are a cost, whatever waits did.
    std::vector<Wait> waits;
    bool waits_are_cost = false;
    std::vector<ComparedCalls> calls;

    /// Whether more runs alone could change the verdict, or the size of a change.
    Doubt doubt_alone = Doubt::none;
    /// The elapsed time regressed by more than CPU time explains, and no run has recorded its waits.
    bool lacks_waits = false;
    /// What the verdict rests on, or can't vouch for.
    std::vector<std::string> notes;

    [[nodiscard]] const Matching::Function& function_of(const Cost::Row& row) const {
        return matching.functions[row.function];
    }
    /// With the waits, where they are a cost.
    [[nodiscard]] Verdict cost_verdict() const;
    [[nodiscard]] bool fails(bool strict) const {
        return verdict == Verdict::regression || (strict && verdict == Verdict::inconclusive);
    }
};

/// Each run is one observation. The samples must have kept their runs. `waits` are the same profiles' blocked time,
/// where both have it.
Comparison compare(const Sides<const Selection*>& sides, const std::optional<Sides<const Selection*>>& waits,
                   const ComparisonOptions& options);

}  // namespace kprof::diff
