#include <fmt/core.h>

#include "analysis/tree.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/report.hpp"

namespace kprof::render {
namespace {

using analysis::Selection;
using analysis::SortKey;
using Align = Columns::Align;

std::string title_of(SortKey key) {
    if (key == SortKey::comm) return "Command";
    if (key == SortKey::srcline) return "Source line";
    std::string title(name_of(key));
    for (char& letter : std::span(title).first(title.size() == 3 ? 3 : 1))
        letter = static_cast<char>(letter - 'a' + 'A');
    return title;
}

Columns::Cell share_cell(double percent) { return {format_percent(percent), ink_for_share(percent)}; }

/// For each node, whether a sibling follows it.
std::vector<bool> later_siblings(const analysis::Tree& tree) {
    std::vector<bool> result(tree.size());
    std::vector<bool> seen_at_depth;
    for (size_t i = tree.size(); i-- > 0;) {
        seen_at_depth.resize(tree[i].depth + 1);
        result[i] = seen_at_depth.back();
        seen_at_depth.back() = true;
    }
    return result;
}

/// A chain of single callers stays in one column; only a fork is indented.
std::string draw_callers(const Selection& selection, const analysis::Tree& tree, const Style& style) {
    const std::vector<bool> has_next = later_siblings(tree);
    std::vector<std::string> margins{"         "};
    std::string text;
    for (size_t i = 0; i < tree.size(); ++i) {
        const analysis::TreeNode& node = tree[i];
        const bool continues = i > 0 && tree[i - 1].depth + 1 == node.depth && !has_next[i];
        margins.resize(node.depth + 1);
        const std::string margin = margins.back();
        margins.push_back(continues ? margin : margin + (has_next[i] ? "│  " : "   "));
        const double percent = selection.percent(node.total.weight);
        const bool repeats =
            continues && format_percent(percent) == format_percent(selection.percent(tree[i - 1].total.weight));
        const std::string lines = continues ? margin : margin + (has_next[i] ? "├─ " : "└─ ");
        const std::string name = style.fit(selection.names.label(node.function), display_width(lines) + 9);
        text += fmt::format(
            "{}{}  {}\n", style.paint(lines, Ink::dim),
            style.paint(fmt::format("{:>7}", repeats ? "" : format_percent(percent)), ink_for_share(percent)),
            style.paint(name, ink_for_space(selection.names.image(node.function).space)));
    }
    return text;
}

std::string flat_text(const Selection& selection, const ReportOptions& options, const Style& style) {
    const analysis::Table table = table_for(selection, options);
    const Profile& profile = selection.profile();
    std::vector<SortKey> keys = table.keys();
    if (options.keys.empty()) {
        // Colour and the image tell the space, and formats without threads have no commands.
        std::erase_if(keys, [&](SortKey key) {
            return key == SortKey::space || (key == SortKey::comm && profile.threads.size() == 1);
        });
    }
    Columns columns(style);
    if (options.children) columns.add_column("Total", Align::right);
    columns.add_column("Self", Align::right);
    columns.add_column("Samples", Align::right);
    if (profile.counts_calls)
        columns.add_column(profile.losses.calls != 0 ? "Calls (at least)" : "Calls", Align::right);
    for (const SortKey key : keys)
        columns.add_column(title_of(key), key == SortKey::pid || key == SortKey::tid || key == SortKey::cpu
                                              ? Align::right
                                              : Align::left);

    const double least_branch = options.least_branch_in_text() / 100 * selection.total.weight;
    for (const analysis::Row& row : std::span(table.rows()).first(table.count_above(options.limit.value_or(0)))) {
        std::vector<Columns::Cell> cells;
        if (options.children) cells.push_back(share_cell(selection.percent(row.total.weight)));
        cells.push_back(share_cell(selection.percent(row.self.weight)));
        cells.emplace_back(format_count(row.self.samples));
        if (profile.counts_calls) cells.emplace_back(row.calls ? format_number(*row.calls) : "");
        for (const SortKey key : keys) {
            const bool of_code = key == SortKey::image || key == SortKey::symbol || key == SortKey::space;
            cells.emplace_back(table.cell(row, key, true),
                               of_code ? ink_for_space(profile.image_of(row.frame).space) : Ink::plain);
        }
        columns.add_row(std::move(cells));
        if (!options.callers || row.self.weight < least_branch) continue;
        const analysis::Tree callers = analysis::caller_tree(selection.names, row.samples, least_branch);
        if (!callers.empty()) columns.add_lines(draw_callers(selection, callers, style) + '\n');
    }
    std::string notes = describe_hidden(table, options.limit.value_or(0));
    if (options.callers && least_branch > 0)
        notes += fmt::format(" Any callers that bring less than {}% are left out; `-g 0` shows them all.",
                             options.least_branch_in_text());
    const std::string rows = columns.finish();
    return notes.empty() ? rows : rows + (rows.ends_with("\n\n") ? "" : "\n") + style.wrap(notes, Ink::dim);
}

std::string tree_text(const Selection& selection, const ReportOptions& options, const Style& style) {
    const double limit = options.least_branch_in_text();
    const analysis::Tree tree = analysis::call_tree(selection.names, selection.samples, analysis::Recursion::fold,
                                                    limit / 100 * selection.total.weight);
    Columns columns(style);
    for (const char* title : {"Total", "Self", "Samples"}) columns.add_column(title, Align::right);
    columns.add_column("Image", Align::left);
    columns.add_column("Function", Align::left);
    double shown = 0;
    for (const analysis::TreeNode& node : tree) {
        constexpr u32 deepest_indent = 40;
        const Image& image = selection.names.image(node.function);
        const std::string indent = node.depth <= deepest_indent
                                       ? std::string(node.depth, ' ')
                                       : fmt::format("{:>{}} ", node.depth, deepest_indent - 1);
        columns.add_row({share_cell(selection.percent(node.total.weight)),
                         format_percent(selection.percent(node.self.weight)),
                         format_count(node.total.samples),
                         {image.name, Ink::dim},
                         {indent + selection.names.brief(node.function), ink_for_space(image.space)}});
        shown += node.self.weight;
    }
    const double hidden = selection.percent(selection.total.weight - shown);
    if (hidden < 1e-9) return columns.finish();
    return columns.finish() + '\n' +
           style.wrap(
               fmt::format("Branches below {}% are hidden, {} in all; -t 0 shows them.", limit, format_percent(hidden)),
               Ink::dim);
}

std::string apps_text(const Selection& selection, const ReportOptions& options, const Style& style) {
    const analysis::Table applications(selection, {SortKey::application});
    const double limit = options.limit.value_or(0);
    Columns columns(style);
    for (const char* title : {"Samples", "Of all", "Of application"}) columns.add_column(title, Align::right);
    columns.add_column("Application and image", Align::left);
    double hidden = selection.total.weight;
    for (const analysis::Row& application : std::span(applications.rows()).first(applications.count_above(limit))) {
        columns.add_row({format_count(application.self.samples),
                         share_cell(selection.percent(application.self.weight)),
                         {""},
                         {applications.cell(application, SortKey::application), Ink::bold}});
        const Selection own{selection.names, selection.event_id, application.samples, {}, application.self};
        const analysis::Table images(own, {SortKey::image});
        for (const analysis::Row& image : std::span(images.rows()).first(images.count_above(limit))) {
            columns.add_row({format_count(image.self.samples),
                             format_percent(selection.percent(image.self.weight)),
                             format_percent(own.percent(image.self.weight)),
                             {"  " + images.cell(image, SortKey::image),
                              ink_for_space(selection.profile().image_of(image.frame).space)}});
            hidden -= image.self.weight;
        }
    }
    if (selection.percent(hidden) < 1e-9) return columns.finish();
    return columns.finish() + '\n' +
           style.wrap(
               fmt::format("Rows below {}% are hidden, {} in all.", limit, format_percent(selection.percent(hidden))),
               Ink::dim);
}

}  // namespace

analysis::Table table_for(const Selection& selection, const ReportOptions& options) {
    const std::vector<SortKey> usual =
        options.view == View::apps ? std::vector{SortKey::comm, SortKey::application, SortKey::image, SortKey::space}
                                   : std::vector{SortKey::comm, SortKey::image, SortKey::symbol, SortKey::space};
    return {selection, options.keys.empty() ? usual : options.keys, options.children};
}

std::string describe_hidden(const analysis::Table& table, double limit) {
    const std::span hidden = std::span(table.rows()).subspan(table.count_above(limit));
    double weight = 0;
    for (const analysis::Row& row : hidden) weight += row.self.weight;
    if (hidden.empty()) return "";
    return fmt::format("{} below {}% hidden, {} in all.", count_of(static_cast<double>(hidden.size()), "row"), limit,
                       format_percent(table.selection().percent(weight)));
}

std::vector<std::string> describe_selection(const Selection& selection) {
    const Event& event = selection.event();
    const Profile& profile = selection.profile();
    std::string opening = fmt::format("{}: {}", event.name, count_of(selection.total.samples, "sample"));
    if (selection.total.weight != selection.total.samples)
        opening += ", " + format_weight(selection.total.weight, event.unit) + (event.unit == "count" ? " events" : "");
    if (profile.runs.size() > 1) opening += ", in " + count_of(static_cast<double>(profile.runs.size()), "run");
    if (event.user != event.kernel) opening += event.user ? ", user space only" : ", kernel only";
    std::vector<std::string> lines{opening};
    if (selection.total.weight < event.weight * (1 - 1e-12)) {
        lines.push_back(fmt::format("Selected: {} of the whole ({}); percentages are of the selection",
                                    format_percent(100 * selection.total.weight / event.weight),
                                    count_of(event.samples, "sample")));
    }
    std::vector<std::string> kinds;
    for (const auto& [kind, weight] : analysis::split_by_kind(selection))
        kinds.push_back(fmt::format("{} {:.1f}%", kind, selection.percent(weight)));
    if (!kinds.empty() && !(kinds.size() == 1 && kinds.front().starts_with("unknown")))
        lines.push_back("Spent in: " + join(kinds, ", "));
    std::vector<std::string> gaps;
    if (!profile.complete) gaps.emplace_back("the input is cut short or damaged");
    if (profile.losses.samples() != 0)
        gaps.push_back(count_of(static_cast<double>(profile.losses.samples()), "sample") + " lost");
    if (selection.cut != 0)
        gaps.push_back(fmt::format("{} cut short of the root ({:.1f}%)", count_of(selection.cut, "stack"),
                                   100 * selection.cut / selection.total.samples));
    if (!gaps.empty()) lines.push_back("Missing: " + join(gaps, "; "));
    return lines;
}

std::string report_text(const Selection& selection, const ReportOptions& options, const Style& style) {
    std::string text;
    for (const std::string& line : describe_selection(selection))
        text += style.wrap(line, text.empty() ? Ink::bold : Ink::plain);
    if (selection.samples.empty() && selection.calls.empty()) return text;
    text += '\n';
    switch (options.view) {
        case View::flat:
            return text + flat_text(selection, options, style);
        case View::tree:
            return text + tree_text(selection, options, style);
        case View::apps:
            return text + apps_text(selection, options, style);
        case View::arcs:
            return text + arcs_text(selection, options.limit.value_or(0), style);
        case View::gprof:
            return text + gprof_text(selection, options.limit.value_or(0), style);
    }
    return text;
}

}  // namespace kprof::render
