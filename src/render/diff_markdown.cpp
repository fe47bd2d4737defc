#include <fmt/format.h>

#include "base/text.hpp"
#include "render/diff.hpp"
#include "render/diff_summary.hpp"
#include "render/escape.hpp"

namespace kprof::render {
namespace {

using diff::Verdict;

std::string markdown_opening(const std::string& headline, const std::vector<std::string>& facts) {
    std::string text = fmt::format("### {}\n\n", escape_markdown(headline));
    for (const std::string& fact : facts) text += fmt::format("- {}\n", escape_markdown(fact));
    return text;
}

std::string stressed_if(bool is_bad, const std::string& text) { return is_bad ? "**" + text + "**" : text; }

/// Only what changed.
std::string markdown_changes(const DiffSummary& summary) {
    constexpr size_t most_rows = 5;
    std::string rows;
    std::string stories;
    size_t count = 0;
    for (const DiffSummary::Row& row : summary.rows) {
        if (!row.has_changed || ++count > most_rows) continue;
        rows += fmt::format("| {} | {} | {} | {} | {} | {} |\n", escape_markdown(row.symbol),
                            escape_markdown(row.image), escape_markdown(row.before), escape_markdown(row.after),
                            escape_markdown(row.change), stressed_if(row.verdict == Verdict::regression, row.label));
        if (!row.story().empty())
            stories += fmt::format("- {} {}\n", escape_markdown(row.subject), escape_markdown(row.story()));
    }
    if (count > most_rows) stories += "- More functions changed; the page and JSON have them all\n";
    if (rows.empty()) return "";
    return "\n| Function | Image | Old | New | Change | Verdict |\n|---|---|--:|--:|--:|---|\n" + rows +
           (stories.empty() ? "" : "\n" + stories);
}

std::string markdown_notes(const std::vector<std::string>& notes) {
    std::string text;
    for (const std::string& note : notes) text += fmt::format("\n> Note: {}.\n", escape_markdown(note));
    return text;
}

std::string markdown_line(const diff::Suite::Benchmark& benchmark, const DiffSummary& summary) {
    std::string line = fmt::format("| {} | {} |", escape_markdown(benchmark.name),
                                   stressed_if(benchmark.fails(), std::string(name_of(benchmark.comparison.verdict))));
    for (const DiffSummary::Figure& figure : summary.figures) {
        const bool has_changed = figure.verdict != Verdict::unchanged;
        line += fmt::format(
            " {}{} ({}) |", has_changed ? escape_markdown(figure.before) + " → " : "", escape_markdown(figure.after),
            stressed_if(figure.is_judged && figure.verdict == Verdict::regression, escape_markdown(figure.cell())));
    }
    return line + '\n';
}

}  // namespace

std::string diff_markdown(const diff::Comparison& comparison, const std::vector<std::string>& warnings) {
    const DiffSummary summary = summarise(comparison);
    return markdown_opening(summary.headline, summary.facts) + markdown_changes(summary) +
           markdown_notes(summary.notes) + markdown_notes(warnings);
}

std::string suite_markdown(const diff::Suite& suite) {
    std::string overview =
        fmt::format("\n| Benchmark | Verdict | {} |\n|---|---|--:|--:|--:|\n", join(titles_of_figures(suite), " | "));
    std::string details;
    std::vector<std::string> warnings;
    for (const diff::Suite::Benchmark& benchmark : suite.benchmarks) {
        const DiffSummary summary = summarise(benchmark.comparison);
        overview += markdown_line(benchmark, summary);
        if (const std::string changes = markdown_changes(summary) + markdown_notes(summary.notes); !changes.empty())
            details += fmt::format("\n#### {}\n{}", escape_markdown(benchmark.name), changes);
        for (const std::string& warning : benchmark.warnings.sentences())
            warnings.push_back(fmt::format("- {}\n", escape_markdown(benchmark.name + ", " + warning)));
    }
    if (!warnings.empty())
        details += fmt::format("\n<details><summary>{}</summary>\n\n{}\n</details>\n",
                               count_of(static_cast<double>(warnings.size()), "warning"), join(warnings, ""));
    return markdown_opening(headline_of(suite), facts_of(suite)) + overview + details;
}

}  // namespace kprof::render
