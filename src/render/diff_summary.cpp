#include <fmt/core.h>

#include "base/text.hpp"
#include "render/diff.hpp"

namespace kprof::render {
namespace {

using diff::Change;
using diff::Comparison;
using diff::Verdict;

std::string describe_change(const Change& change) {
    return change.after == 0 ? "gone" : change.percent ? fmt::format("{:+.1f}%", *change.percent) : "new";
}

std::string describe_interval(const Change& change) {
    return change.interval ? fmt::format("{:+.1f}% to {:+.1f}%", change.interval->first, change.interval->second) : "";
}

std::string label(const diff::Matching::Function& function) {
    return function.symbol == unknown_name && function.image != unknown_name ? "unnamed code in " + function.image
                                                                             : function.brief;
}

std::string headline(const Comparison& comparison) {
    const auto has_verdict = [&](const Comparison::Row& row) {
        return row.verdict == comparison.verdict && !row.ignored && !row.is_aside;
    };
    const auto first = std::find_if(comparison.rows.begin(), comparison.rows.end(), has_verdict);
    const auto others = std::count_if(comparison.rows.begin(), comparison.rows.end(), has_verdict) - 1;
    if (comparison.verdict == Verdict::unchanged) return "Unchanged: no difference beyond the noise and the limits.";
    if (comparison.verdict == Verdict::inconclusive)
        return "Inconclusive: these runs can neither show a regression nor rule one out.";
    const std::string opening = comparison.verdict == Verdict::regression ? "Regression" : "Improvement";
    if (first == comparison.rows.end())
        return fmt::format("{}: the total changed by {}, with no single function to blame.", opening,
                           describe_change(comparison.judged_total));
    const std::string change = describe_change(first->change);
    return fmt::format("{}: {} {}{}.", opening, label(comparison.function_of(*first)),
                       change.ends_with('%') ? change : "is " + change,
                       others > 0 ? ", and " + count_of(static_cast<double>(others), "more function") : "");
}

DiffSummary::Row describe_row(const Comparison& comparison, const Comparison::Row& row) {
    constexpr size_t longest_path = 8;
    std::vector<std::string> path;
    if (row.path.size() > longest_path) path.emplace_back("…");
    for (const u32 step : std::span(row.path).last(std::min(row.path.size(), longest_path)))
        path.push_back(label(comparison.matching.functions[step]));
    const auto& function = comparison.function_of(row);
    const bool is_by_chance =
        row.verdict == Verdict::unchanged && (row.change.after == 0 || row.change.after >= 2 * row.change.before);
    return {&row,
            row.ignored    ? "ignored"
            : is_by_chance ? "too few"
                           : std::string(name_of(row.verdict)),
            format_weight(row.change.before, comparison.unit),
            format_weight(row.change.after, comparison.unit),
            describe_change(row.change),
            describe_interval(row.change),
            function.image,
            function.brief,
            path.size() > 1 ? join(path, " → ") : ""};
}

}  // namespace

DiffSummary summarise(const Comparison& comparison) {
    constexpr size_t most_rows = 30;
    constexpr size_t most_unchanged = 3;
    const Change& total = comparison.total;
    DiffSummary summary{headline(comparison)};
    summary.facts.push_back(fmt::format("{} a run: {} → {}, {}{}", comparison.total_is_cpu_time ? "CPU time" : "Total",
                                        format_weight(total.before, comparison.total_unit),
                                        format_weight(total.after, comparison.total_unit), describe_change(total),
                                        total.interval ? " (" + describe_interval(total) + ")" : ""));
    summary.facts.push_back(fmt::format(
        "{} old and {} new {}runs of {}{}", comparison.runs[0], comparison.runs[1],
        comparison.interleaved ? "interleaved " : "", comparison.event,
        total.detectable ? fmt::format("; a change in the total of {:.1f}% could have been seen", *total.detectable)
                         : ""));
    size_t unchanged = 0;
    for (const Comparison::Row& row : comparison.rows) {
        const bool matters = std::max(row.change.before, row.change.after) >= comparison.whole / 200;
        const bool came_or_went = row.change.before == 0 || row.change.after == 0;
        const bool notable = row.is_aside ? matters
                                          : row.verdict != Verdict::unchanged ||
                                                (matters && (came_or_went || ++unchanged <= most_unchanged));
        if (notable && summary.rows.size() < most_rows) summary.rows.push_back(describe_row(comparison, row));
    }
    if (const size_t rest = comparison.rows.size() - summary.rows.size(); rest != 0) {
        summary.notes.push_back(fmt::format("not shown: {} with smaller changes; --format json has them all",
                                            count_of(static_cast<double>(rest), "function")));
    }
    summary.notes.insert(summary.notes.end(), comparison.notes.begin(), comparison.notes.end());
    return summary;
}

}  // namespace kprof::render
