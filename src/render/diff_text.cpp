#include <fmt/format.h>

#include "render/columns.hpp"
#include "render/diff.hpp"
#include "render/diff_summary.hpp"

namespace kprof::render {
namespace {

using diff::Verdict;

std::string headline_text(const std::string& headline, Verdict verdict, const Style& style) {
    return style.wrap(headline, verdict == Verdict::unchanged ? Ink::bold : ink_for(verdict));
}

std::string rows_text(const std::vector<DiffSummary::Row>& rows, const Style& style) {
    using Align = Columns::Align;
    // On a narrow terminal the names need the room.
    const bool with_intervals =
        (style.width == 0 || style.width >= 100) &&
        std::any_of(rows.begin(), rows.end(), [](const DiffSummary::Row& row) { return !row.interval.empty(); });
    Columns columns(style);
    columns.add_column("Verdict", Align::left_whole);
    for (const char* title : {"Old", "New", "Change"}) columns.add_column(title, Align::right);
    if (with_intervals) columns.add_column("95% interval", Align::right);
    for (const char* title : {"Image", "Function"}) columns.add_column(title, Align::left);
    for (const DiffSummary::Row& row : rows) {
        const Ink ink = row.label == "ignored" ? Ink::dim : ink_for(row.verdict);
        std::vector<Columns::Cell> cells{{row.label, ink},  row.before, row.after,
                                         {row.change, ink}, row.image,  row.symbol};
        if (with_intervals) cells.emplace(cells.end() - 2, row.interval);
        columns.add_row(std::move(cells));
        if (!row.story().empty()) columns.add_lines("    " + style.wrap(row.story(), Ink::dim));
    }
    return columns.finish();
}

std::string notes_text(const std::vector<std::string>& notes, const Style& style) {
    std::string text;
    for (const std::string& note : notes) text += style.wrap("Note: " + note + '.');
    return text;
}

}  // namespace

Ink ink_for(Verdict verdict) {
    constexpr std::array inks{Ink::red, Ink::yellow, Ink::cyan, Ink::green, Ink::plain};
    return inks[static_cast<size_t>(verdict)];
}

std::string diff_text(const diff::Comparison& comparison, const Style& style) {
    DiffSummary summary = summarise(comparison);
    std::string text = headline_text(summary.headline, comparison.verdict, style);
    for (const std::string& fact : summary.facts) text += style.wrap(fact);
    if (!summary.omission.empty()) summary.notes.insert(summary.notes.begin(), summary.omission);
    return text + '\n' + rows_text(summary.rows, style) + (summary.notes.empty() ? "" : "\n") +
           notes_text(summary.notes, style);
}

std::string suite_text(const diff::Suite& suite, const Style& style) {
    std::string text = headline_text(headline_of(suite), suite.verdict(), style);
    for (const std::string& fact : facts_of(suite)) text += style.wrap(fact);
    const bool is_narrow = style.width != 0 && style.width < 120;
    Columns overview(style);
    overview.add_column("Verdict", Columns::Align::left_whole);
    for (const std::string& title : titles_of_figures(suite)) overview.add_column(title, Columns::Align::right);
    overview.add_column("Benchmark", Columns::Align::left);
    std::string details;
    bool has_caveat = false;
    for (const diff::Suite::Benchmark& benchmark : suite.benchmarks) {
        DiffSummary summary = summarise(benchmark.comparison);
        const Verdict verdict = benchmark.comparison.verdict;
        std::vector<Columns::Cell> cells{{std::string(name_of(verdict)), ink_for(verdict)}};
        for (const DiffSummary::Figure& figure : summary.figures) {
            cells.emplace_back((is_narrow ? "" : figure.after + ' ') + figure.cell("*"),
                               figure.is_judged ? ink_for(figure.verdict) : Ink::plain);
            has_caveat |= figure.needs_caveat();
        }
        cells.emplace_back(benchmark.name);
        overview.add_row(std::move(cells));

        std::erase_if(summary.rows, [](const DiffSummary::Row& row) { return !row.has_changed; });
        if (verdict == Verdict::unchanged && summary.rows.empty() && summary.notes.empty()) continue;
        details += '\n' + headline_text(headline_of(benchmark.comparison, " in " + benchmark.name), verdict, style);
        for (const std::string& fact : summary.facts) details += style.wrap(fact);
        details += (summary.rows.empty() ? "" : rows_text(summary.rows, style)) + notes_text(summary.notes, style);
    }
    return text + '\n' + overview.finish() + (has_caveat ? "* not judged\n" : "") + details;
}

}  // namespace kprof::render
