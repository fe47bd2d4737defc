#include "render/columns.hpp"
#include "render/diff.hpp"

namespace kprof::render {
namespace {

using diff::Verdict;

Ink ink_for(Verdict verdict) {
    constexpr std::array inks{Ink::red, Ink::yellow, Ink::cyan, Ink::green, Ink::plain};
    return inks[static_cast<size_t>(verdict)];
}

}  // namespace

std::string diff_text(const diff::Comparison& comparison, const Style& style) {
    using Align = Columns::Align;
    const DiffSummary summary = summarise(comparison);
    std::string text = style.wrap(summary.headline,
                                  comparison.verdict == Verdict::unchanged ? Ink::bold : ink_for(comparison.verdict));
    for (const std::string& fact : summary.facts) text += style.wrap(fact);

    // On a narrow terminal the names need the room.
    const bool with_intervals = comparison.total.interval && (style.width == 0 || style.width >= 100);
    Columns columns(style);
    columns.add_column("Verdict", Align::left);
    for (const char* title : {"Old", "New", "Change"}) columns.add_column(title, Align::right);
    if (with_intervals) columns.add_column("95% interval", Align::right);
    for (const char* title : {"Image", "Function"}) columns.add_column(title, Align::left);
    for (const DiffSummary::Row& row : summary.rows) {
        const Ink ink = row.source->ignored ? Ink::dim : ink_for(row.source->verdict);
        std::vector<Columns::Cell> cells{{row.verdict, ink}, row.before, row.after,
                                         {row.change, ink},  row.image,  row.symbol};
        if (with_intervals) cells.emplace(cells.end() - 2, row.interval);
        columns.add_row(std::move(cells));
        if (!row.path.empty()) columns.add_lines("    " + style.wrap("grew along " + row.path, Ink::dim));
    }
    text += '\n' + columns.finish() + (summary.notes.empty() ? "" : "\n");
    for (const std::string& note : summary.notes) text += style.wrap("Note: " + note + '.');
    return text;
}

}  // namespace kprof::render
