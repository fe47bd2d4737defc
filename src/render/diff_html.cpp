#include <fmt/core.h>

#include <map>

#include "render/diff.hpp"
#include "render/escape.hpp"
#include "render/flame.hpp"
#include "render/heading.hpp"
#include "render/page.hpp"

namespace kprof::render {
namespace {

using analysis::Selection;
using diff::Comparison;
using diff::Sides;

std::string verdict_table(const DiffSummary& summary) {
    if (summary.rows.empty()) return "";
    std::string table =
        "<div class=\"sheet\"><table id=\"verdicts\"><thead><tr><th>Verdict<th class=\"number\">Old<th "
        "class=\"number\">New<th class=\"number\">Change<th class=\"number\">95% "
        "interval<th>Image<th>Function<tbody>\n";
    for (const DiffSummary::Row& row : summary.rows) {
        table += fmt::format(R"(<tr data-function="{0}"><td class="{1}">{1})", row.source->function, row.verdict);
        for (const std::string& figure : {row.before, row.after, row.change, row.interval})
            table += "<td class=\"number\">" + escape_markup(figure);
        table += fmt::format("<td>{}<td class=\"name\"><button>{}</button>", escape_markup(row.image),
                             escape_markup(row.symbol));
        if (!row.path.empty()) table += fmt::format("<div class=\"path\">grew along {}</div>", escape_markup(row.path));
        table += '\n';
    }
    return table + "</table></div>\n";
}

/// A function's number on the page is its position in the matching.
Json page_data(const Comparison& comparison, const Sides<const Selection*>& sides) {
    PageStacks stacks;
    for (const diff::Matching::Function& function : comparison.matching.functions) {
        const bool says_enough = function.symbol != unknown_name || function.image == unknown_name;
        stacks.add_function(says_enough ? function.brief : "unnamed code in " + function.image, function.symbol,
                            function.image, function.space);
    }
    std::map<u32, Sides<double>> weights;
    for (size_t side = 0; side < 2; ++side) {
        const auto& samples = sides[side]->samples;
        const std::vector<u32> numbers =
            stacks.add_stacks(sides[side]->profile(), samples, comparison.matching.positions[side]);
        for (size_t i = 0; i < samples.size(); ++i) weights[numbers[i]][side] += samples[i]->weight;
    }
    Json costs = Json::array();
    for (const auto& [stack, weight] : weights) {
        costs.push_back(stack);
        for (size_t side = 0; side < 2; ++side)
            costs.push_back(
                json_number(weight[side] / static_cast<double>(std::max<size_t>(comparison.runs[side], 1))));
    }
    const Json everything{{"name", ""}, {"tid", -1}, {"costs", std::move(costs)}};
    Json data = stacks.to_json();
    data["isDiff"] = true;
    data["events"].push_back(
        {{"name", comparison.event}, {"unit", comparison.unit}, {"threads", Json::array({everything})}});
    return data;
}

}  // namespace

std::string diff_html(const Comparison& comparison, const Sides<const Selection*>& sides,
                      const std::vector<std::string>& warnings) {
    DiffSummary summary = summarise(comparison);
    for (size_t side = 0; side < 2; ++side)
        summary.notes.push_back((side == 0 ? "old: " : "new: ") + join(describe_selection(*sides[side]), ". "));
    const std::string heading =
        fmt::format("<h1 class=\"{}\">{}</h1>\n", name_of(comparison.verdict), escape_markup(summary.headline)) +
        markup_list("facts", summary.facts) + markup_list("warnings", warnings) + verdict_table(summary) +
        markup_list("notes", summary.notes);
    return fill_page(summary.headline, heading, page_data(comparison, sides));
}

}  // namespace kprof::render
