#include "render/diff_summary.hpp"

#include <fmt/format.h>

#include <cctype>

#include "analysis/own_code.hpp"
#include "base/text.hpp"
#include "render/style.hpp"

namespace kprof::render {
namespace {

using diff::Change;
using diff::Comparison;
using diff::Verdict;

/// Beyond this, a percentage tells less than the growth itself.
constexpr double largest_percent = 900;

std::string describe_interval(const Change& change) {
    if (!change.interval || change.interval->second >= largest_percent) return "";
    return fmt::format("{} to {}", diff::format_ratio(1 + change.interval->first / 100),
                       diff::format_ratio(1 + change.interval->second / 100));
}

std::string describe_noise(const Change& change) {
    const double noise = change.interval ? (change.interval->second - change.interval->first) / 2 : largest_percent;
    return noise < 100 ? fmt::format(" ±{:.{}f}", noise, noise < 10 ? 1 : 0) : ", noisy";
}

std::string with_interval(const Change& change, const std::string& unit) {
    const std::string interval = describe_interval(change);
    return describe_change(change, unit) + (interval.empty() ? "" : " (" + interval + ")");
}

/// The user's own functions, the first that the last of them calls, and the one at the end.
std::string describe_path(const diff::Matching& matching, const std::vector<u32>& path) {
    const auto function = [&](size_t step) -> const auto& { return matching.functions[path[step]]; };
    size_t first = 0;
    size_t end_of_own = 0;
    for (size_t step = 0; step + 1 < path.size(); ++step) {
        if (analysis::is_startup_code(function(step).brief)) first = step + 1;
        if (function(step).is_own) end_of_own = step + 1;
    }
    std::vector<std::string> steps;
    for (size_t step = first; step < path.size(); ++step) {
        if (function(step).is_own || step == std::max(end_of_own, first) || step + 1 == path.size()) {
            steps.push_back(label_of(function(step)));
        } else if (!steps.empty() && steps.back() != "…") {
            steps.emplace_back("…");
        }
    }
    constexpr size_t longest = 8;
    if (steps.size() > longest) {
        steps.erase(steps.begin(), steps.end() - longest);
        if (steps.front() != "…") steps.insert(steps.begin(), "…");
    }
    return steps.size() > 1 ? join(steps, " → ") : "";
}

DiffSummary::Row describe_function(const Comparison& comparison, u32 position, const Change& change,
                                   const std::vector<u32>& path, const std::string& unit) {
    const diff::Matching::Function& function = comparison.matching.functions[position];
    return {.function = position,
            .before = format_weight(change.before, unit),
            .after = format_weight(change.after, unit),
            .change = describe_change(change, unit),
            .interval = describe_interval(change),
            .image = function.image,
            .symbol = function.brief,
            .subject = label_of(function),
            .path = describe_path(comparison.matching, path)};
}

DiffSummary::Row describe_wait(const Comparison& comparison, const diff::Wait& wait) {
    DiffSummary::Row row = describe_function(comparison, wait.function, wait.change, wait.path, "nanoseconds");
    const bool explains_verdict =
        comparison.judged.elapsed && comparison.elapsed.value().verdict == Verdict::regression;
    const bool is_cost = comparison.judged.cost && comparison.waits_are_cost;
    row.verdict = is_cost && !explains_verdict ? wait.verdict : Verdict::regression;
    row.is_aside = !explains_verdict && !is_cost;
    row.label = "waits";
    row.waits = text_of(wait.cause).phrase;
    row.has_changed = true;
    return row;
}

/// Adds the figure and its fact.
void describe_figure(DiffSummary& summary, size_t position, DiffSummary::Figure figure, const Change* change,
                     const std::string& unit, const diff::Sides<bool>& is_bound = {}) {
    std::string title = figure.noun + (position == 0 ? " a run" : "");
    title.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(title.front())));
    if (change != nullptr) {
        figure.before = (is_bound[0] ? "≤" : "") + format_weight(change->before, unit);
        figure.after = (is_bound[1] ? "≤" : "") + format_weight(change->after, unit);
        const bool is_known = !is_bound[0] || !is_bound[1];
        figure.change = is_known ? describe_change(*change, unit) : "too small to tell";
        figure.brief_change = is_known ? figure.change : "too small";
        if (is_known && figure.verdict != Verdict::regression && figure.verdict != Verdict::improvement)
            figure.brief_change += describe_noise(*change);
        summary.facts.push_back(fmt::format("{}: {} → {}, {}{}", title, figure.before, figure.after,
                                            is_known ? with_interval(*change, unit) : figure.change,
                                            figure.is_judged || position == 0 ? "" : "; not judged"));
    }
    summary.figures.at(position) = std::move(figure);
}

void describe_figures(DiffSummary& summary, const Comparison& comparison) {
    const diff::Cost& cost = comparison.cost;
    describe_figure(summary, 0,
                    {cost.total_is_cpu_time ? "CPU time" : "total", comparison.cost_verdict(), comparison.judged.cost},
                    &cost.total, cost.total_unit);
    if (comparison.total_alone && comparison.total_together) {
        const bool are_alone = cost.manner == Run::Manner::alone;
        summary.facts.back() +=
            (are_alone ? " alone; together " : " together; alone ") +
            with_interval(are_alone ? *comparison.total_together : *comparison.total_alone, cost.total_unit);
    }
    if (!comparison.judged.cost) summary.facts.back() += "; not judged";
    const auto add = [&](size_t position, const char* noun, const std::optional<diff::Figure>& figure, bool is_judged,
                         const char* unit) {
        describe_figure(summary, position, {noun, figure ? figure->verdict : Verdict::unchanged, is_judged},
                        figure ? &figure->change : nullptr, unit, figure ? figure->is_bound : diff::Sides<bool>{});
    };
    add(1, "elapsed time", comparison.elapsed, comparison.judged.elapsed, "nanoseconds");
    add(2, "peak memory", comparison.memory, comparison.judged.memory, "bytes");
    if (!comparison.memory)
        summary.facts.emplace_back(comparison.elapsed ? "Peak memory: not in these traces"
                                                      : "Elapsed time and peak memory: not in these traces");
}

std::string describe_runs(const Comparison& comparison) {
    const bool is_together = comparison.method == diff::Method::together;
    const std::optional<double> detectable = comparison.total_together.value_or(comparison.cost.total).detectable;
    return fmt::format(
        "{} old and {} new {}runs of {}{}{}", comparison.runs[0], comparison.runs[1],
        comparison.method == diff::Method::alternating ? "interleaved " : "", comparison.event,
        is_together ? fmt::format(" together on one CPU, and {} of each alone", comparison.runs_alone[1]) : "",
        detectable ? fmt::format("; a change in the total of {:.1f}% could have been seen", *detectable) : "");
}

void describe_calls(DiffSummary& summary, const Comparison& comparison) {
    constexpr size_t most_functions = 10;
    using Figures = diff::ComparedCalls::Figures;
    for (const auto& [function, sides] :
         std::span(comparison.calls).first(std::min(comparison.calls.size(), most_functions))) {
        std::string line = fmt::format("Calls of {}: {} → {}", label_of(comparison.matching.functions[function]),
                                       format_count(sides[0].calls), format_count(sides[1].calls));
        for (const auto& [noun, figure] :
             {std::pair("median", &Figures::p50), {"99%", &Figures::p99}, {"max", &Figures::max}}) {
            if (sides[0].*figure && sides[1].*figure)
                line += fmt::format("; {} {} → {}", noun, format_duration(*(sides[0].*figure)),
                                    format_duration(*(sides[1].*figure)));
        }
        if (sides[0].unpaired + sides[1].unpaired > 0)
            line += fmt::format("; unpaired {} → {}", format_count(sides[0].unpaired), format_count(sides[1].unpaired));
        summary.facts.push_back(std::move(line));
    }
    if (comparison.calls.size() > most_functions)
        summary.notes.push_back(
            fmt::format("--format json has the calls of all {} timed functions", comparison.calls.size()));
}

}  // namespace

std::vector<std::string> titles_of_figures(const diff::Suite& suite) {
    const bool all_are_time = std::all_of(suite.benchmarks.begin(), suite.benchmarks.end(),
                                          [](const auto& each) { return each.comparison.cost.total_is_cpu_time; });
    return {all_are_time ? "CPU time" : "Cost", "Elapsed time", "Peak memory"};
}

std::string noun_for_cost(const Comparison& comparison) {
    if (comparison.event_kind == EventKind::elapsed) return "wall time";
    if (comparison.event_kind == EventKind::waiting)
        return comparison.event == runnable_event ? "time waiting for a CPU" : "blocked time";
    return comparison.cost.total_is_cpu_time ? "CPU time" : comparison.event;
}

std::string label_of(const diff::Matching::Function& function) {
    return function.symbol == unknown_name && function.image != unknown_name ? "unnamed code in " + function.image
                                                                             : function.brief;
}

std::string describe_change(const Change& change, const std::string& unit) {
    if (change.after == 0 || !change.percent) return change.after == 0 ? "gone" : "new";
    return *change.percent < largest_percent ? diff::format_ratio(change.after / change.before)
                                             : '+' + format_weight(change.after - change.before, unit);
}

DiffSummary::Row describe_row(const Comparison& comparison, const diff::Cost::Row& source) {
    DiffSummary::Row row = describe_function(comparison, source.function, source.change, source.path, comparison.unit);
    const bool is_by_chance = source.verdict == Verdict::unchanged &&
                              (source.change.after == 0 || source.change.after >= 2 * source.change.before);
    row.verdict = source.verdict;
    row.is_aside = !source.has_say() || !comparison.judged.cost;
    row.label = source.ignored ? "ignored" : is_by_chance ? "too few" : std::string(name_of(source.verdict));
    row.has_changed = source.has_say() && source.verdict != Verdict::unchanged && source.verdict != Verdict::moved &&
                      !comparison.cost.has_too_few_samples;
    return row;
}

DiffSummary summarise(const Comparison& comparison) {
    constexpr size_t most_rows = 30;
    constexpr size_t most_waits = 5;
    constexpr size_t most_unchanged = 3;
    DiffSummary summary{.headline = headline_of(comparison), .notes = comparison.notes};
    describe_figures(summary, comparison);
    summary.facts.push_back(describe_runs(comparison));
    describe_calls(summary, comparison);
    size_t unchanged = 0;
    size_t by_chance = 0;
    for (const diff::Cost::Row& row : comparison.cost.rows) {
        const bool matters = std::max(row.change.before, row.change.after) >= comparison.cost.whole / 200;
        const bool came_or_went = row.change.before == 0 || row.change.after == 0;
        const bool notable = comparison.cost.has_too_few_samples ? summary.rows.size() < most_unchanged
                             : row.is_aside
                                 ? matters
                                 : row.verdict != Verdict::unchanged ||
                                       (matters && ++(came_or_went ? by_chance : unchanged) <= most_unchanged);
        if (notable && summary.rows.size() < most_rows) summary.rows.push_back(describe_row(comparison, row));
    }
    if (const size_t rest = comparison.cost.rows.size() - summary.rows.size(); rest != 0) {
        summary.omission = fmt::format("not shown: {} with smaller changes; --format json has them all",
                                       count_of(static_cast<double>(rest), "function"));
    }
    for (size_t left = std::min(comparison.waits.size(), most_waits); left > 0; --left)
        summary.rows.insert(summary.rows.begin(), describe_wait(comparison, comparison.waits[left - 1]));
    return summary;
}

}  // namespace kprof::render
