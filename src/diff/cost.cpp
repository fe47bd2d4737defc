#include "diff/cost.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "diff/attribution.hpp"
#include "diff/claims.hpp"

namespace kprof::diff {
namespace {

constexpr double least_samples = 100;
/// As many as the usual --min-share lets through.
constexpr size_t most_explained = 200;
constexpr size_t most_paths = 50;

double growth_of(const Cost::Row& row) { return row.change.after - row.change.before; }

void note_nesting(const Attribution& attribution, const std::vector<Cost::Row*>& suspects, std::vector<Claim>& claims) {
    for (size_t inner = 0; inner < claims.size(); ++inner) {
        if (claims[inner].offers.empty()) continue;
        const std::vector<bool> callers = attribution.old_callers(suspects[inner]->function);
        for (size_t outer = 0; outer < claims.size(); ++outer) {
            if (outer == inner || !callers[suspects[outer]->function]) continue;
            claims[inner].nested.insert(outer);
            claims[outer].nested.insert(inner);
        }
    }
}

class Comparer {
public:
    Comparer(const Sides<Side>& sides, const Matching& matching, const ComparisonOptions& options, double allowance)
        : sides_(sides), matching_(matching), options_(options) {
        observations_.allowance = allowance;
        result_.manner = runs(0).front()->manner;
    }

    Cost run() {
        settle_limits();
        observe();
        const Gate gate(observations_, result_.limits);
        // What the usual limits would have flagged, where the wide ones stand in for them.
        const Gate keen(observations_, limits_from({}));
        judge_rows(gate, keen);
        result_.total = gate.total_change();
        result_.judged_total = gate.judged_change();
        result_.log_change = gate.log_change();
        result_.total_verdict = gate.judge_total();
        if (result_.total_verdict == Verdict::unchanged && keen.judge_total() == Verdict::regression)
            result_.total_verdict = Verdict::inconclusive;
        explain_rows(keen);
        set_aside_doubtful_rows(keen);
        result_.regression_is_ruled_out =
            gate.rules_out_total_regression() &&
            std::all_of(result_.rows.begin(), result_.rows.end(), [&gate](const Cost::Row& row) {
                return row.ignored || row.verdict == Verdict::moved || gate.rules_out_regression(row.function);
            });
        conclude();
        return std::move(result_);
    }

private:
    [[nodiscard]] const std::vector<const Run*>& runs(size_t side) const { return sides_[side].runs; }
    [[nodiscard]] Limits limits_from(const Limits& usual) const {
        return {options_.threshold.value_or(usual.threshold), options_.min_share.value_or(usual.min_share),
                options_.total_threshold.value_or(usual.total_threshold)};
    }

    void settle_limits() {
        const bool interleaved = are_interleaved(sides_);
        observations_.paired = are_paired(sides_);
        observations_.together = observations_.paired && result_.manner == Run::Manner::together && runs(0).size() > 1;
        // One run a side says nothing of the noise, interleaved or not.
        result_.limits = limits_from(interleaved && runs(0).size() > 1 ? Limits() : wide_limits);
        if (result_.limits == limits_from({})) return;
        result_.notes.push_back(
            fmt::format("{}, so wide limits apply: a function must grow by {}% and {}% of the total, or the total by "
                        "{}%; `kprof diff --run` interleaves many runs and sees far smaller changes",
                        interleaved ? "there is one run a side" : "the runs were not interleaved",
                        result_.limits.threshold, result_.limits.min_share, result_.limits.total_threshold));
    }

    /// Several runs then tell how much it varies, and no number of samples is too few.
    [[nodiscard]] bool measures_exactly() const {
        return sides_[0].selection.event().is_measured() && runs(0).size() > 1 && runs(1).size() > 1;
    }

    /// The kernel's account has what sampling missed, so it is the better total where it measures the same thing.
    [[nodiscard]] bool cpu_time_is_total(size_t side) const {
        const Event& event = sides_[side].selection.event();
        const bool has_both_modes = event.user && event.kernel;
        if (!event.follows_cpu_time() || (options_.event_is_named && !event.is_time())) return false;
        if (!has_both_modes && contains(event.name, ":")) return false;
        for (size_t index = 0; index < runs(side).size(); ++index) {
            const Run& run = *runs(side)[index];
            if (!run.cpu_time()) return false;
            // Kernel time that was wanted but refused belongs in it.
            if (run.account && !has_both_modes && (*run.account)[Gap::left_out] != 0) return false;
            // Without an account, it lacks the processes that nobody waited for.
            const double beyond_doubt = 1.1 * static_cast<double>(*run.cpu_time()) + 5 * observations_.period[side];
            if (!run.account && event.is_time() && observations_.total[side][index] > beyond_doubt) return false;
        }
        return true;
    }

    void observe() {
        const Series blank{std::vector<double>(runs(0).size()), std::vector<double>(runs(1).size())};
        observations_.functions.assign(matching_.functions.size(), blank);
        observations_.total = blank;
        std::vector<Spreads::Share> shares;
        for (size_t side = 0; side < 2; ++side) {
            const Selection& selection = sides_[side].selection;
            // Looked up in a loop of their own, where the cache misses overlap.
            std::vector<u32> positions;
            positions.reserve(selection.samples.size());
            for (const Sample* sample : selection.samples)
                positions.push_back(matching_.position_of(side, selection.profile(), sample->stack));
            for (size_t i = 0; i < positions.size(); ++i) {
                const Sample& sample = *selection.samples[i];
                shares.assign(1, {sample.run, sample.weight});
                if (sample.spread != 0) selection.profile().spreads->divide(sample.spread, sample.weight, shares);
                for (const Spreads::Share& share : shares) {
                    const u32 run = sides_[side].positions[share.run];
                    observations_.functions[positions[i]][side][run] += share.weight;
                    observations_.total[side][run] += share.weight;
                }
            }
            observations_.period[side] = selection.event().counting_period();
            // Only scheduling blurs the length of a wait, however few there are.
            if (measures_exactly()) observations_.period[side] = std::min(observations_.period[side], 1e6);
            if (side == 0) result_.whole = mean(observations_.total[0]);
        }
        result_.total_is_cpu_time = !options_.filtered && cpu_time_is_total(0) && cpu_time_is_total(1);
        result_.total_unit = result_.total_is_cpu_time ? "nanoseconds" : sides_[1].selection.event().unit;
        for (size_t side = 0; side < 2 && result_.total_is_cpu_time; ++side) {
            for (size_t run = 0; run < runs(side).size(); ++run)
                observations_.total[side][run] = static_cast<double>(*runs(side)[run]->cpu_time());
        }
        for (const Matching::Function& function : matching_.functions)
            observations_.ignored.push_back(function.matches_any(options_.ignore));
    }

    static Verdict judge(const Gate& gate, const Gate& keen, u32 function) {
        const Verdict verdict = gate.judge(function);
        return verdict == Verdict::unchanged && keen.judge(function) == Verdict::regression ? Verdict::inconclusive
                                                                                            : verdict;
    }

    void judge_rows(const Gate& gate, const Gate& keen) {
        for (u32 function = 0; function < observations_.functions.size(); ++function) {
            const Change change = gate.change(function);
            if (change.before > 0 || change.after > 0)
                result_.rows.push_back(
                    {function, {}, change, judge(gate, keen, function), observations_.ignored[function]});
        }
        std::stable_sort(result_.rows.begin(), result_.rows.end(),
                         [](const auto& a, const auto& b) { return std::abs(growth_of(a)) > std::abs(growth_of(b)); });
    }

    void explain_rows(const Gate& keen) {
        const Attribution attribution({&sides_[0].selection, &sides_[1].selection}, matching_, observations_);
        set_apart_moved_cost(attribution, keen);
        blame_for_total();
        size_t examined = 0;
        for (Cost::Row& row : result_.rows) {
            if (row.verdict == Verdict::regression && ++examined <= most_paths)
                row.path = attribution.growth_path(row.function);
        }
    }

    /// Tests each suspect again as if what it took over had been its own all along, with the noise that came with that.
    void set_apart_moved_cost(const Attribution& attribution, const Gate& keen) {
        std::vector<bool> shrank;
        for (u32 function = 0; function < observations_.functions.size(); ++function)
            shrank.push_back(keen.judge(function) == Verdict::improvement);
        std::vector<Cost::Row*> suspects;
        std::vector<Claim> claims;
        Gifts losses;
        for (Cost::Row& row : result_.rows) {
            if (row.verdict > Verdict::inconclusive || suspects.size() == most_explained) continue;
            suspects.push_back(&row);
            claims.push_back({growth_of(row), row.change.before <= 0.05 * row.change.after,
                              attribution.donors(row.function, shrank)});
            for (const auto& [donor, amount] : claims.back().offers) losses[donor] = attribution.loss(donor);
        }
        note_nesting(attribution, suspects, claims);
        const std::vector<Gifts> gifts = settle_claims(claims, losses);
        if (std::all_of(gifts.begin(), gifts.end(), std::mem_fn(&Gifts::empty))) return;
        Observations shifted = observations_;
        std::map<u32, double> given;
        for (size_t i = 0; i < suspects.size(); ++i) {
            for (const auto& [donor, amount] : gifts[i]) {
                given[donor] += amount;
                shift_old_cost(shifted, donor, suspects[i]->function, amount);
            }
        }
        const Gate shifted_gate(shifted, result_.limits);
        const Gate shifted_keen(shifted, limits_from({}));
        for (size_t i = 0; i < suspects.size(); ++i) {
            if (!gifts[i].empty())
                suspects[i]->verdict =
                    std::min(judge(shifted_gate, shifted_keen, suspects[i]->function), Verdict::moved);
        }
        for (Cost::Row& row : result_.rows) {
            const bool has_lost = shrank[row.function] || row.change.after == 0;
            if (has_lost && given[row.function] >= -growth_of(row) / 2) row.verdict = Verdict::moved;
        }
    }

    void shift_old_cost(Observations& shifted, u32 donor, u32 heir, double amount) const {
        const std::vector<double>& costs = observations_.functions[donor][0];
        const double share = amount / mean(costs);
        for (size_t run = 0; run < costs.size(); ++run) {
            double& left = shifted.functions[donor][0][run];
            left = std::max(left - share * costs[run], 0.0);
            shifted.functions[heir][0][run] += share * costs[run];
        }
    }

    void set_aside_doubtful_rows(const Gate& keen) {
        const bool may_be_no_cheaper = result_.total.interval && result_.total.interval->second >= 0;
        for (Cost::Row& row : result_.rows) {
            // It may have been inlined into a function whose growth is lost in the noise.
            if (row.verdict == Verdict::improvement && row.change.after == 0 && may_be_no_cheaper)
                row.verdict = Verdict::unchanged;
            const bool has_changed =
                keen.is_new_gone_or_doubled(row.function) || keen.judge(row.function) != Verdict::unchanged;
            if (row.verdict != Verdict::unchanged || !has_changed) continue;
            row.verdict = Verdict::inconclusive;
            row.is_aside = true;
        }
    }

    /// When the whole is slower and one function is most of that, it is the cause even if its own test is undecided.
    void blame_for_total() {
        double all = 0;
        for (const Cost::Row& row : result_.rows) all += row.ignored ? 0 : growth_of(row);
        const auto largest =
            std::find_if(result_.rows.begin(), result_.rows.end(), [](const Cost::Row& row) { return !row.ignored; });
        if (result_.total_verdict != Verdict::regression || largest == result_.rows.end() ||
            largest->verdict == Verdict::moved)
            return;
        const double least = options_.threshold.value_or(Limits().threshold);
        const bool large_enough = largest->change.percent.value_or(least) >= least &&
                                  growth_of(*largest) >= result_.whole * result_.limits.min_share / 100;
        if (all > 0 && growth_of(*largest) > 0.75 * all && large_enough) largest->verdict = Verdict::regression;
    }

    void conclude() {
        const double samples = std::max(sides_[0].selection.total.samples, sides_[1].selection.total.samples);
        // Very short processes may leave few samples of much CPU time.
        const bool total_stands =
            result_.total_is_cpu_time && result_.total.after > 1e8 && result_.total_verdict == Verdict::regression;
        if (samples < least_samples && !measures_exactly()) {
            result_.notes.push_back(fmt::format(
                "there are too few samples to judge ({}); {}", format_count(samples),
                sides_[0].selection.event().is_measured() ? "raise --repeat" : "run longer, or raise -F or --repeat"));
            result_.has_too_few_samples = true;
            result_.regression_is_ruled_out = false;
            for (Cost::Row& row : result_.rows) row.verdict = Verdict::inconclusive;
            result_.verdict = result_.total_verdict = total_stands ? Verdict::regression : Verdict::inconclusive;
            return;
        }
        result_.sort_rows();
        result_.verdict = result_.total_verdict;
        for (const Cost::Row& row : result_.rows) {
            if (row.has_say() && row.verdict != Verdict::moved)
                result_.verdict = std::min(result_.verdict, row.verdict);
        }
    }

    const Sides<Side>& sides_;
    const Matching& matching_;
    const ComparisonOptions& options_;
    Observations observations_;
    Cost result_;
};

}  // namespace

void Cost::sort_rows() {
    // Regressions go by the growth that is certain, so that a noisy function isn't blamed before a steady one.
    const auto rank = [](const Cost::Row& row) {
        const double certain =
            row.change.interval ? row.change.before * row.change.interval->first / 100 : growth_of(row);
        return std::tuple(row.ignored, row.is_aside ? Verdict::unchanged : row.verdict,
                          row.verdict == Verdict::regression ? -certain : 0);
    };
    std::stable_sort(rows.begin(), rows.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
}

Cost compare_cost(const Sides<Side>& sides, const Matching& matching, const ComparisonOptions& options,
                  double allowance) {
    return Comparer(sides, matching, options, allowance).run();
}

}  // namespace kprof::diff
