#include <fmt/core.h>

#include <map>

#include "render/diff.hpp"
#include "render/diff_summary.hpp"
#include "render/escape.hpp"
#include "render/heading.hpp"
#include "render/page.hpp"

namespace kprof::render {
namespace {

using diff::Comparison;
using diff::Sides;

std::string verdict_table(const DiffSummary& summary) {
    if (summary.rows.empty()) return "";
    std::string table =
        "<div class=\"sheet\"><table id=\"verdicts\"><thead><tr><th>Verdict<th class=\"number\">Old<th "
        "class=\"number\">New<th class=\"number\">Change<th class=\"number\">95% "
        "interval<th>Image<th>Function<tbody>\n";
    for (const DiffSummary::Row& row : summary.rows) {
        table += fmt::format(R"(<tr data-function="{0}"><td class="{1}">{2})", row.function,
                             row.waits.empty() ? row.label : "regression", row.label);
        for (const std::string& figure : {row.before, row.after, row.change, row.interval})
            table += "<td class=\"number\">" + escape_markup(figure);
        table += fmt::format("<td>{}<td class=\"name\"><button>{}</button>", escape_markup(row.image),
                             escape_markup(row.symbol));
        if (!row.story().empty()) table += fmt::format("<div class=\"path\">{}</div>", escape_markup(row.story()));
        table += '\n';
    }
    return table + "</table></div>\n";
}

/// A function's number on the page is its position in the matching.
Json page_data(const Comparison& comparison, const Sides<diff::Side>& sides) {
    PageStacks stacks;
    for (const diff::Matching::Function& function : comparison.matching.functions)
        stacks.add_function(label_of(function), function.symbol, function.image, function.space, function.is_python);
    std::map<u32, Sides<double>> weights;
    for (size_t side = 0; side < 2; ++side) {
        const auto& samples = sides[side].selection.samples;
        const std::vector<u32> numbers =
            stacks.add_stacks(sides[side].selection.profile(), samples, comparison.matching.positions[side]);
        for (size_t i = 0; i < samples.size(); ++i) weights[numbers[i]][side] += samples[i]->weight;
    }
    Json costs = Json::array();
    for (const auto& [stack, weight] : weights) {
        costs.push_back(stack);
        for (size_t side = 0; side < 2; ++side)
            costs.push_back(json_number(weight[side] / static_cast<double>(sides[side].runs.size())));
    }
    const Json everything{{"name", ""}, {"tid", -1}, {"costs", std::move(costs)}};
    Json data = stacks.to_json();
    data["isDiff"] = true;
    data["events"].push_back(
        {{"name", comparison.event}, {"unit", comparison.unit}, {"threads", Json::array({everything})}});
    return data;
}

/// `opening` is markup.
std::string comparison_page(const std::string& title, const std::string& opening, const Comparison& comparison,
                            const Selections& wholes, const std::vector<std::string>& warnings) {
    DiffSummary summary = summarise(comparison);
    if (!summary.omission.empty()) summary.notes.insert(summary.notes.begin(), summary.omission);
    if (!comparison.waits.empty() && comparison.event_kind != EventKind::waiting)
        summary.notes.push_back(
            fmt::format("the graph is of {} alone, and doesn't show the waits", noun_for_cost(comparison)));
    for (size_t side = 0; side < 2; ++side)
        summary.notes.push_back((side == 0 ? "old: " : "new: ") + join(describe_selection(*wholes[side]), ". "));
    const std::string heading = opening + markup_list("facts", summary.facts) + markup_list("warnings", warnings) +
                                verdict_table(summary) + markup_list("notes", summary.notes);
    return fill_page(title, heading, page_data(comparison, diff::sides_of(wholes, comparison.cost.manner)));
}

std::string headline_markup(const std::string& headline, diff::Verdict verdict) {
    return fmt::format("<h1 class=\"{}\">{}</h1>\n", name_of(verdict), escape_markup(headline));
}

std::string benchmark_table(const diff::Suite& suite) {
    std::string table = R"(<div class="sheet"><table id="benchmarks"><thead><tr><th>Verdict)";
    for (const std::string& title : titles_of_figures(suite)) table += "<th class=\"number\">" + title;
    table += "<th>Benchmark<tbody>\n";
    for (const diff::Suite::Benchmark& benchmark : suite.benchmarks) {
        table += fmt::format(R"(<tr><td class="{0}">{0})", name_of(benchmark.comparison.verdict));
        for (const DiffSummary::Figure& figure : summarise(benchmark.comparison).figures) {
            table += fmt::format(R"(<td class="number {}">{})", figure.is_judged ? name_of(figure.verdict) : "",
                                 escape_markup(fmt::format("{} → {}, {}", figure.before, figure.after, figure.cell())));
        }
        table += fmt::format("<td class=\"name\"><a href=\"{}/diff.html\">{}</a>\n", escape_markup(benchmark.folder),
                             escape_markup(benchmark.name));
    }
    return table + "</table></div>\n";
}

}  // namespace

std::string diff_html(const Comparison& comparison, const Selections& sides, const std::vector<std::string>& warnings) {
    const std::string headline = headline_of(comparison);
    return comparison_page(headline, headline_markup(headline, comparison.verdict), comparison, sides, warnings);
}

std::string suite_html(const diff::Suite& suite, const Selections& sides) {
    const std::string headline = headline_of(suite);
    const diff::Suite::Benchmark& worst = suite.worst();
    const std::string opening = headline_markup(headline, suite.verdict()) + markup_list("facts", facts_of(suite)) +
                                benchmark_table(suite) + fmt::format("<h2>{}</h2>\n", escape_markup(worst.name));
    return comparison_page(headline, opening, worst.comparison, sides, worst.warnings.sentences());
}

}  // namespace kprof::render
