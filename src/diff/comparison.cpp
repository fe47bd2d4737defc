#include "diff/comparison.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "diff/attribution.hpp"
#include "profile/missed_time.hpp"

namespace kprof::diff {
namespace {

constexpr double least_samples = 100;
/// As many as the usual --min-share lets through.
constexpr size_t most_explained = 200;
constexpr size_t most_paths = 50;

class Comparer {
public:
    Comparer(const Sides<const Selection*>& sides, const ComparisonOptions& options)
        : sides_(sides), options_(options) {
        result_.matching = match_functions({&sides[0]->names, &sides[1]->names});
        result_.notes = result_.matching.notes;
        result_.runs = {runs(0).size(), runs(1).size()};
        result_.event = sides[1]->event().name;
        result_.unit = sides[1]->event().unit;
    }

    Comparison run() {
        settle_limits();
        observe();
        const Gate gate(observations_, result_.limits);
        // What the usual limits would have flagged, where the wide ones stand in for them.
        const Gate keen(observations_, limits_from({}));
        judge_rows(gate, keen);
        result_.total = gate.total_change();
        result_.judged_total = gate.judged_change();
        result_.total_verdict = gate.judge_total();
        if (result_.total_verdict == Verdict::unchanged && keen.judge_total() == Verdict::regression)
            result_.total_verdict = Verdict::inconclusive;
        explain_rows(keen);
        set_aside_doubtful_rows(keen);
        conclude();
        if (!sides_[1]->stack_options.empty())
            result_.notes.push_back("both sides are with " + sides_[1]->stack_options);
        note_differences();
        note_cut_off_runs();
        note_work_left_running();
        return std::move(result_);
    }

private:
    [[nodiscard]] const std::vector<Run>& runs(size_t side) const { return sides_[side]->profile().runs; }
    [[nodiscard]] static double growth(const Comparison::Row& row) { return row.change.after - row.change.before; }
    [[nodiscard]] Limits limits_from(const Limits& usual) const {
        return {options_.threshold.value_or(usual.threshold), options_.min_share.value_or(usual.min_share),
                options_.total_threshold.value_or(usual.total_threshold)};
    }

    void settle_limits() {
        Sides<std::vector<std::pair<u64, u64>>> places;
        for (size_t side = 0; side < 2; ++side) {
            for (const Run& run : runs(side)) places[side].emplace_back(run.series, run.round);
        }
        const bool in_series =
            std::none_of(runs(0).begin(), runs(0).end(), [](const Run& run) { return run.series == 0; });
        result_.interleaved =
            in_series && std::is_permutation(places[0].begin(), places[0].end(), places[1].begin(), places[1].end());
        observations_.paired = in_series && places[0] == places[1];
        // One run a side says nothing of the noise, interleaved or not.
        result_.limits = limits_from(result_.interleaved && runs(0).size() > 1 ? Limits() : wide_limits);
        if (result_.limits == limits_from({})) return;
        result_.notes.push_back(
            fmt::format("{}, so wide limits apply: a function must grow by {}% and {}% of the total, or the total by "
                        "{}%; `kprof diff --run` interleaves many runs and sees far smaller changes",
                        result_.interleaved ? "there is one run a side" : "the runs were not interleaved",
                        result_.limits.threshold, result_.limits.min_share, result_.limits.total_threshold));
    }

    /// Several runs then tell how much it varies, and no number of samples is too few.
    [[nodiscard]] bool measures_exactly() const {
        return sides_[0]->event().has_duration() && runs(0).size() > 1 && runs(1).size() > 1;
    }

    /// The kernel's account has what sampling missed, so it is the better total where it measures the same thing.
    [[nodiscard]] bool cpu_time_is_total(size_t side) const {
        const Event& event = sides_[side]->event();
        const bool has_both_modes = event.user && event.kernel;
        if (!event.follows_cpu_time() || (options_.event_is_named && !event.is_time())) return false;
        if (!has_both_modes && contains(event.name, ":")) return false;
        for (size_t index = 0; index < runs(side).size(); ++index) {
            const Run& run = runs(side)[index];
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
        observations_.functions.assign(result_.matching.functions.size(), blank);
        observations_.total = blank;
        for (size_t side = 0; side < 2; ++side) {
            const Selection& selection = *sides_[side];
            // Looked up in a loop of their own, where the cache misses overlap.
            std::vector<u32> positions;
            positions.reserve(selection.samples.size());
            for (const Sample* sample : selection.samples)
                positions.push_back(result_.matching.position_of(side, selection.profile(), sample->stack));
            for (size_t i = 0; i < positions.size(); ++i) {
                const Sample& sample = *selection.samples[i];
                observations_.functions[positions[i]][side][sample.run] += sample.weight;
                observations_.total[side][sample.run] += sample.weight;
            }
            observations_.period[side] = selection.event().weight / selection.event().samples;
            // Only scheduling blurs the length of a wait, however few there are.
            if (measures_exactly()) observations_.period[side] = std::min(observations_.period[side], 1e6);
            if (side == 0) result_.whole = mean(observations_.total[0]);
        }
        result_.total_is_cpu_time = !options_.filtered && cpu_time_is_total(0) && cpu_time_is_total(1);
        result_.total_unit = result_.total_is_cpu_time ? "nanoseconds" : result_.unit;
        for (size_t side = 0; side < 2 && result_.total_is_cpu_time; ++side) {
            for (size_t run = 0; run < runs(side).size(); ++run)
                observations_.total[side][run] = static_cast<double>(*runs(side)[run].cpu_time());
        }
        for (const Matching::Function& function : result_.matching.functions) {
            observations_.ignored.push_back(
                std::any_of(options_.ignore.begin(), options_.ignore.end(), [&](const std::string& glob) {
                    return glob_match(glob, function.symbol) || glob_match(glob, function.brief);
                }));
        }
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
                         [](const auto& a, const auto& b) { return std::abs(growth(a)) > std::abs(growth(b)); });
    }

    void explain_rows(const Gate& keen) {
        const Attribution attribution(sides_, result_.matching, observations_);
        set_apart_moved_cost(attribution, keen);
        blame_for_total();
        size_t examined = 0;
        for (Comparison::Row& row : result_.rows) {
            if (row.verdict == Verdict::regression && ++examined <= most_paths)
                row.path = attribution.growth_path(row.function);
        }
    }

    /// Tests each suspect again as if what it took over had been its own all along, with the noise that came with that.
    void set_apart_moved_cost(const Attribution& attribution, const Gate& keen) {
        std::vector<bool> shrank;
        for (u32 function = 0; function < observations_.functions.size(); ++function)
            shrank.push_back(keen.judge(function) == Verdict::improvement);
        std::optional<Observations> shifted;
        std::vector<Comparison::Row*> heirs;
        std::map<u32, double> given;
        size_t examined = 0;
        for (Comparison::Row& row : result_.rows) {
            if (row.verdict > Verdict::inconclusive || ++examined > most_explained) continue;
            std::map<u32, double> gifts = attribution.donors(row.function, shrank);
            double explained = 0;
            for (auto& [donor, amount] : gifts) {
                amount = std::clamp(amount - given[donor], 0.0, std::max(growth(row) - explained, 0.0));
                explained += amount;
            }
            // A sliver from elsewhere mustn't excuse growth that only just passed the test.
            if (explained < growth(row) / 3) continue;
            heirs.push_back(&row);
            if (!shifted) shifted = observations_;
            for (const auto& [donor, amount] : gifts) {
                given[donor] += amount;
                shift_old_cost(*shifted, donor, row.function, amount);
            }
        }
        if (!shifted) return;
        const Gate shifted_gate(*shifted, result_.limits);
        const Gate shifted_keen(*shifted, limits_from({}));
        for (Comparison::Row* row : heirs)
            row->verdict = std::min(judge(shifted_gate, shifted_keen, row->function), Verdict::moved);
        for (Comparison::Row& row : result_.rows) {
            const bool has_lost = shrank[row.function] || row.change.after == 0;
            if (has_lost && given[row.function] >= -growth(row) / 2) row.verdict = Verdict::moved;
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
        for (Comparison::Row& row : result_.rows) {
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
        for (const Comparison::Row& row : result_.rows) all += row.ignored ? 0 : growth(row);
        const auto largest = std::find_if(result_.rows.begin(), result_.rows.end(),
                                          [](const Comparison::Row& row) { return !row.ignored; });
        if (result_.total_verdict != Verdict::regression || largest == result_.rows.end() ||
            largest->verdict == Verdict::moved)
            return;
        const double least = options_.threshold.value_or(Limits().threshold);
        const bool large_enough = largest->change.percent.value_or(least) >= least &&
                                  growth(*largest) >= result_.whole * result_.limits.min_share / 100;
        if (all > 0 && growth(*largest) > 0.75 * all && large_enough) largest->verdict = Verdict::regression;
    }

    void conclude() {
        const double samples = std::max(sides_[0]->total.samples, sides_[1]->total.samples);
        // Very short processes may leave few samples of much CPU time.
        const bool total_stands =
            result_.total_is_cpu_time && result_.total.after > 1e8 && result_.total_verdict == Verdict::regression;
        if (samples < least_samples && !measures_exactly()) {
            result_.notes.push_back(fmt::format(
                "there are too few samples to judge ({}); {}", format_count(samples),
                sides_[0]->event().has_duration() ? "raise --repeat" : "run longer, or raise -F or --repeat"));
            for (Comparison::Row& row : result_.rows) row.verdict = Verdict::inconclusive;
            result_.verdict = result_.total_verdict = total_stands ? Verdict::regression : Verdict::inconclusive;
            return;
        }
        // Regressions go by the growth that is certain, so that a noisy function isn't blamed before a steady one.
        const auto rank = [](const Comparison::Row& row) {
            const double certain =
                row.change.interval ? row.change.before * row.change.interval->first / 100 : growth(row);
            return std::tuple(row.ignored, row.is_aside ? Verdict::unchanged : row.verdict,
                              row.verdict == Verdict::regression ? -certain : 0);
        };
        std::stable_sort(result_.rows.begin(), result_.rows.end(),
                         [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
        result_.verdict = result_.total_verdict;
        for (const Comparison::Row& row : result_.rows) {
            if (!row.ignored && !row.is_aside && row.verdict != Verdict::moved)
                result_.verdict = std::min(result_.verdict, row.verdict);
        }
    }

    void note_differences() {
        for (const auto& [key, noun] : {std::pair("kernel_release", "kernels"),
                                        {"kernel_build_id", "kernel builds"},
                                        {"processor", "processors"}}) {
            std::set<std::string> values;
            for (const Selection* side : sides_) {
                for (const Origin& origin : side->profile().origins) values.insert(origin.fact(key));
            }
            values.erase("");
            if (values.size() > 1)
                result_.notes.push_back(
                    fmt::format("the runs were on different {}: {}", noun, join({values.begin(), values.end()}, ", ")));
        }
        for (size_t side = 0; side < 2; ++side) {
            const auto lost = static_cast<double>(sides_[side]->profile().losses.samples());
            const double percent = 100 * lost / (lost + sides_[side]->event().samples);
            if (percent >= 1)
                result_.notes.push_back(fmt::format(
                    "{:.0f}% of the {} side's samples were lost, so its functions seem cheaper than they are", percent,
                    side == 0 ? "old" : "new"));
            if (percent >= 10 && result_.verdict != Verdict::regression) result_.verdict = Verdict::inconclusive;
        }
    }

    void note_work_left_running() {
        const auto leaves_work = [this](size_t side) {
            const auto account = whole_account(sides_[side]->profile());
            return account && !account->names(Gap::outliving).empty();
        };
        if (leaves_work(0) || !leaves_work(1) || result_.verdict == Verdict::regression) return;
        result_.notes.emplace_back("only the new side left processes running, so its cost is not all here");
        result_.verdict = Verdict::inconclusive;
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
        const bool grew_even_so = result_.verdict == Verdict::regression && count(0) == 0;
        if (!alike && !grew_even_so) result_.verdict = Verdict::inconclusive;
    }

    Sides<const Selection*> sides_;
    const ComparisonOptions& options_;
    Observations observations_;
    Comparison result_;
};

}  // namespace

void require_sound(const Profile& profile, const Event& event, const std::string& name) {
    if (!profile.complete) fail("{} is cut short or damaged, so it can't be compared; record it again", name);
    for (const Run& run : profile.runs) {
        if (run.failed)
            fail(
                "{} has a run that failed with status {}, so it can't be compared; mend the command and record it "
                "again",
                name, run.status);
    }
    if (event.has_negative_weights)
        fail("{} has negative values of {}, so it is a difference already; `kprof report` shows it", name, event.name);
    if (event.weight <= 0 || event.samples <= 0)
        fail("{} has no samples of {}, so it can't be compared; run longer, or raise -F", name, event.name);
}

void require_alike(const Sides<const Event*>& events, const Sides<std::string>& names) {
    // perf adds modifiers of its own, and those that matter are compared below.
    const auto plain = [](const std::string& name) {
        const size_t colon = name.rfind(':');
        return colon != std::string::npos && name.find_first_not_of("ukhpPHG", colon + 1) == std::string::npos
                   ? name.substr(0, colon)
                   : name;
    };
    if (plain(events[0]->name) != plain(events[1]->name) || events[0]->unit != events[1]->unit) {
        fail("the events differ: {} has {} and {} has {}; record both with the same -e", names[0], events[0]->name,
             names[1], events[1]->name);
    }
    for (size_t side = 0; side < 2; ++side) {
        const Event& other = *events[1 - side];
        if ((events[side]->kernel && !other.kernel) || (events[side]->user && !other.user)) {
            fail("{} has {} time and {} hasn't; record both in the same way, and with the same permissions",
                 names[side], other.kernel ? "user" : "kernel", names[1 - side]);
        }
    }
}

Comparison compare(const Sides<const Selection*>& sides, const ComparisonOptions& options) {
    if (sides[0]->samples.empty() && sides[1]->samples.empty()) fail("the filters select no sample on either side");
    return Comparer(sides, options).run();
}

}  // namespace kprof::diff
