#include "diff/comparison.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "diff/two_methods.hpp"
#include "profile/missed_time.hpp"

namespace kprof::diff {
namespace {

/// Beside runs together, those alone are a second chance of a false alarm.
constexpr double allowance_alone = 0.5;

bool have_runs(const Sides<Side>& sides) { return !sides[0].runs.empty() && !sides[1].runs.empty(); }

class Assessor {
public:
    Assessor(const Sides<const Selection*>& wholes, const ComparisonOptions& options)
        : wholes_(wholes),
          options_(options),
          together_(sides_of(wholes, Run::Manner::together)),
          alone_(sides_of(wholes, Run::Manner::alone)),
          is_together_(have_runs(together_) && are_interleaved(together_)) {
        result_.judged = options.judged;
        result_.waits_are_cost = options.waits_are_cost;
        result_.matching = match_functions({&wholes[0]->names, &wholes[1]->names});
        result_.notes = result_.matching.notes;
        result_.event = wholes[1]->event().name;
        result_.unit = wholes[1]->event().unit;
        result_.event_kind = wholes[1]->event().kind;
    }

    Comparison run(const std::optional<Sides<const Selection*>>& waits) {
        const std::optional<Difference> cpu_change = compare_costs();
        result_.notes.insert(result_.notes.end(), result_.cost.notes.begin(), result_.cost.notes.end());
        compare_figures(cpu_change);
        explain_elapsed(waits);
        result_.calls = compare_calls(wholes_, result_.matching);
        if (!result_.calls.empty() && result_.event_kind != EventKind::timed)
            result_.notes.emplace_back("the timed calls have no part in this verdict; -e call-time judges them");
        if (!wholes_[1]->stack_options.empty())
            result_.notes.push_back("both sides are with " + wholes_[1]->stack_options);
        note_differences();
        note_cut_off_runs();
        require_equal_parts();
        note_work_left_running();
        conclude();
        return std::move(result_);
    }

private:
    [[nodiscard]] const std::vector<Run>& runs(size_t side) const { return wholes_[side]->profile().runs; }

    [[nodiscard]] double allowance_of(const Sides<Side>& sides) const {
        const bool is_open_ended =
            std::any_of(sides[1].runs.begin(), sides[1].runs.end(), std::mem_fn(&Run::is_open_ended));
        return is_open_ended || (is_together_ && &sides == &alone_) ? options_.open_ended_allowance()
                                                                    : options_.allowance;
    }

    /// Returns the change in the logarithm of CPU time, where the runs together tell that of the runs alone.
    std::optional<Difference> compare_costs() {
        // Runs for their waits are slowed, but are all that some traces have of blocked time.
        const Sides<Side> for_waits = sides_of(wholes_, Run::Manner::for_waits);
        const Sides<Side>& chief = is_together_ ? together_ : have_runs(alone_) ? alone_ : for_waits;
        if (!have_runs(chief)) fail("the two sides have no runs of {} that were made in the same way", result_.event);
        result_.method = is_together_             ? Method::together
                         : are_interleaved(chief) ? Method::alternating
                                                  : Method::separate;
        result_.runs = {chief[0].runs.size(), chief[1].runs.size()};
        result_.runs_alone = {alone_[0].runs.size(), alone_[1].runs.size()};
        result_.cost = compare_cost(chief, result_.matching, options_, allowance_of(chief));
        if (!is_together_ || !have_runs(alone_)) return std::nullopt;

        Cost alone = compare_cost(alone_, result_.matching, options_, allowance_of(alone_) * allowance_alone);
        result_.total_together = result_.cost.total;
        result_.total_alone = alone.total;
        WeighedCost weighed = weigh_methods(std::move(result_.cost), std::move(alone));
        result_.cost = std::move(weighed.cost);
        if (options_.judged.cost) result_.doubt_alone = weighed.doubt;
        const bool tells = result_.cost.manner == Run::Manner::together && result_.cost.total_is_cpu_time;
        return tells && options_.ignore.empty() ? result_.cost.log_change : std::nullopt;
    }

    void compare_figures(const std::optional<Difference>& cpu_change) {
        result_.elapsed = compare_elapsed(alone_, options_, allowance_of(alone_), cpu_change);
        result_.memory = compare_memory(alone_, options_, allowance_of(alone_));
        for (const auto& [is_judged, figure, noun] :
             {std::tuple(options_.judged.elapsed, &result_.elapsed, "elapsed time"),
              std::tuple(options_.judged.memory, &result_.memory, "peak memory")}) {
            if (is_judged && !*figure)
                fail("these traces don't tell the {}, so it can't be judged; `kprof diff --run` measures it", noun);
            if (is_judged) result_.doubt_alone = std::max(result_.doubt_alone, (*figure)->doubt);
        }
    }

    void explain_elapsed(const std::optional<Sides<const Selection*>>& waits) {
        const bool is_longer = result_.elapsed && result_.elapsed->verdict == Verdict::regression;
        if (!is_longer && !options_.waits_are_cost) return;
        const Sides<double> busy = is_longer ? busy_cpus(alone_) : Sides<double>{};
        if (busy[0] > 1.1 && busy[1] < 0.9 * busy[0])
            result_.notes.push_back(fmt::format("it kept {:.1f} CPUs busy, and now {:.1f}", busy[0], busy[1]));
        // Its own rows have the waits.
        if (result_.event_kind == EventKind::elapsed && !options_.waits_are_cost) return;
        for (const Run::Manner manner : {Run::Manner::alone, Run::Manner::for_waits}) {
            if (!waits) break;
            const Sides<Side> sides = sides_of(*waits, manner);
            if (!have_runs(sides)) continue;
            GrownWaits grown = find_grown_waits(sides, result_.matching, options_, allowance_of(alone_));
            result_.waits = std::move(grown.waits);
            if (grown.has_goroutines && is_longer && result_.waits.empty())
                result_.notes.emplace_back(
                    "a goroutine waits inside Go's runtime, where its function can't be told; Go's own block profile "
                    "has it");
            if (!is_longer)
                std::erase_if(result_.waits, [](const Wait& wait) { return wait.verdict == Verdict::unchanged; });
            return;
        }
        if (!is_longer) fail("these traces have no runs that recorded off-cpu, so it can't be compared");
        result_.lacks_waits = busy[1] < 0.97 * busy[0] || busy[1] < 0.5;
        if (result_.lacks_waits && busy[1] < 0.9 * busy[0])
            result_.notes.push_back(fmt::format(
                "it is off the CPU for longer; naming a function that waits takes {}permission to sample the kernel",
                options_.judged.elapsed && result_.method != Method::separate ? ""
                                                                              : "--run with elapsed in --judge, and "));
    }

    void conclude() {
        if (options_.judged.cost) result_.verdict = result_.cost_verdict();
        if (options_.judged.elapsed) result_.verdict = std::min(result_.verdict, result_.elapsed.value().verdict);
        if (options_.judged.memory) result_.verdict = std::min(result_.verdict, result_.memory.value().verdict);
    }

    void note_differences() {
        for (const auto& [key, noun] : {std::pair("kernel_release", "kernels"),
                                        {"kernel_build_id", "kernel builds"},
                                        {"processor", "processors"}}) {
            std::set<std::string> values;
            for (const Selection* side : wholes_) {
                for (const Origin& origin : side->profile().origins) values.insert(origin.fact(key));
            }
            values.erase("");
            if (values.size() > 1)
                result_.notes.push_back(
                    fmt::format("the runs were on different {}: {}", noun, join({values.begin(), values.end()}, ", ")));
        }
        for (size_t side = 0; side < 2; ++side) {
            const auto lost = static_cast<double>(wholes_[side]->profile().losses.samples());
            const double percent = 100 * lost / (lost + wholes_[side]->event().samples);
            if (percent >= 1)
                result_.notes.push_back(fmt::format(
                    "{:.0f}% of the {} side's samples were lost, so its functions seem cheaper than they are", percent,
                    side == 0 ? "old" : "new"));
            if (wholes_[side]->profile().losses.calls != 0 && result_.event_kind == EventKind::timed)
                result_.cost.verdict = Verdict::inconclusive;
            if (percent >= 10) result_.cost.verdict = std::min(result_.cost.verdict, Verdict::inconclusive);
        }
    }

    void note_work_left_running() {
        const auto leaves_work = [this](size_t side) {
            const auto account = whole_account(wholes_[side]->profile());
            return account && !account->names(Gap::outliving).empty();
        };
        if (leaves_work(0) || !leaves_work(1) || result_.cost.verdict == Verdict::regression) return;
        result_.notes.emplace_back("only the new side left processes running, so its cost is not all here");
        result_.cost.verdict = Verdict::inconclusive;
        for (std::optional<Figure>* figure : {&result_.elapsed, &result_.memory}) {
            if (*figure) (*figure)->verdict = std::min((*figure)->verdict, Verdict::inconclusive);
        }
    }

    void require_equal_parts() const {
        std::set<std::string> lengths;
        for (const Selection* side : wholes_) {
            for (const Origin& origin : side->profile().origins) lengths.insert(origin.fact("rotate"));
        }
        lengths.erase("");
        if (lengths.size() > 1)
            fail("the parts are of different lengths ({} s), so they can't be compared; record with one --rotate",
                 join({lengths.begin(), lengths.end()}, " and "));
    }

    /// Stretches of one length can be compared, as of a server under a steady load, but not with runs that finished.
    void note_cut_off_runs() {
        const auto count = [this](size_t side) {
            return static_cast<size_t>(
                std::count_if(runs(side).begin(), runs(side).end(), [](const Run& run) { return run.cut_off; }));
        };
        if (count(0) + count(1) == 0) return;
        result_.notes.push_back(fmt::format(
            "--duration cut off {} of the old runs and {} of the new, so their cost is not that of the whole command",
            count(0), count(1)));
        const bool alike = count(0) == runs(0).size() && count(1) == runs(1).size();
        const bool grew_even_so = result_.cost.verdict == Verdict::regression && count(0) == 0;
        if (!alike && !grew_even_so) result_.cost.verdict = Verdict::inconclusive;
    }

    Sides<const Selection*> wholes_;
    const ComparisonOptions& options_;
    Sides<Side> together_;
    Sides<Side> alone_;
    bool is_together_;
    Comparison result_;
};

}  // namespace

std::string_view name_of(Method method) {
    return method == Method::together ? "together" : method == Method::alternating ? "alternating" : "separate";
}

Verdict Comparison::cost_verdict() const {
    Verdict worst = cost.verdict;
    for (const Wait& wait : waits) worst = waits_are_cost ? std::min(worst, wait.verdict) : worst;
    return worst;
}

Comparison compare(const Sides<const Selection*>& sides, const std::optional<Sides<const Selection*>>& waits,
                   const ComparisonOptions& options) {
    if (sides[0]->samples.empty() && sides[1]->samples.empty()) fail("the filters select no sample on either side");
    return Assessor(sides, options).run(waits);
}

}  // namespace kprof::diff
