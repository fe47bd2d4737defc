#include "diff/two_methods.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace kprof::diff {
namespace {

constexpr double disagreement_level = 0.02;

std::string spell_total(const Cost& cost) { return format_ratio(cost.judged_total.after / cost.judged_total.before); }

/// The figures of the runs alone, with what only the keener runs together could establish.
Cost with_findings_of(const Cost& together, Cost alone) {
    std::map<u32, const Cost::Row*> found;
    for (const Cost::Row& row : together.rows) {
        if (row.verdict == Verdict::regression || row.verdict == Verdict::moved) found[row.function] = &row;
    }
    for (Cost::Row& row : alone.rows) {
        const auto keener = found.find(row.function);
        if (keener == found.end() || row.verdict == Verdict::regression) continue;
        if (keener->second->verdict == Verdict::regression && row.change.after <= row.change.before) continue;
        row.verdict = keener->second->verdict;
        row.path = keener->second->path;
        row.is_aside = false;
        // It would be of other runs than the verdict.
        row.change.interval.reset();
    }
    alone.sort_rows();
    for (const auto verdict : {&Cost::verdict, &Cost::total_verdict}) {
        if (together.*verdict == Verdict::regression) alone.*verdict = Verdict::regression;
    }
    return alone;
}

}  // namespace

WeighedCost weigh_methods(Cost together, Cost alone) {
    if (together.has_too_few_samples || !(alone.judged_total.before > 0 && together.judged_total.before > 0))
        return {std::move(together)};
    const double shared = std::log(together.judged_total.after / together.judged_total.before);
    const double gap = std::log(alone.judged_total.after / alone.judged_total.before) - shared;
    bool is_certain = false;
    if (together.log_change && alone.log_change) {
        const Difference difference = *alone.log_change + -*together.log_change;
        is_certain = (gap > 0 ? difference.p_growth() : difference.p_shrinkage()) < disagreement_level;
    }
    const bool is_notable = std::abs(gap) > std::max(0.05, std::abs(shared) / 4);
    const bool is_large = std::abs(gap) > std::max(0.1, std::abs(shared) / 2);
    const bool regressed = together.verdict == Verdict::regression;
    const bool changed = regressed || together.total_verdict == Verdict::improvement;
    const std::string both = fmt::format("the total changed by {} on one shared CPU, but by {} alone",
                                         spell_total(together), spell_total(alone));

    const bool alone_convicts = gap > 0 && alone.total_verdict == Verdict::regression;
    const bool alone_has_size = (gap > 0 && regressed) || (changed && alone.total_verdict == together.total_verdict);
    if (is_certain && ((alone_convicts && !regressed) || (alone_has_size && is_notable))) {
        Cost cost = with_findings_of(together, std::move(alone));
        cost.notes.push_back(both +
                             ", as happens when a change is about caches or threads; the figures are those alone");
        return {std::move(cost)};
    }
    const bool may_have_regressed =
        !regressed && gap > std::log1p(Limits().total_threshold / 100) && alone.total_verdict <= Verdict::inconclusive;
    if (may_have_regressed) together.verdict = std::min(together.verdict, Verdict::inconclusive);
    if (may_have_regressed || (is_notable && changed && (is_certain || gap * shared > 0))) {
        together.notes.push_back(both + (is_certain
                                             ? "; the figures are those on the shared CPU"
                                             : ", in runs too noisy to be sure of; if the change is about caches "
                                               "or threads, the figures understate it"));
    }
    const bool could_matter = gap > 0 || (changed && !is_certain && shared < 0);
    return {std::move(together), may_have_regressed || (is_large && could_matter) ? Doubt::strong : Doubt::none};
}

}  // namespace kprof::diff
