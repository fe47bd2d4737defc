#include <fmt/format.h>

#include <set>

#include "base/unicode.hpp"
#include "render/diff.hpp"
#include "render/diff_summary.hpp"
#include "render/escape.hpp"
#include "render/heading.hpp"
#include "render/page_still.hpp"

namespace kprof::render {
namespace {

using diff::Comparison;
using diff::Sides;

/// The functions that the stacks or the verdict have. As on a profile's page, those that a filter left out aren't
/// there.
struct ComparedFunctions {
    std::vector<PageFunction> listed;
    /// By position in the matching.
    std::vector<u32> numbers;

    ComparedFunctions(const diff::Matching& matching, const Sides<diff::Side>& sides, const DiffSummary& summary)
        : numbers(matching.functions.size()) {
        std::vector<bool> wanted(numbers.size());
        for (const DiffSummary::Row& row : summary.rows) wanted[row.function] = true;
        for (size_t side = 0; side < 2; ++side) {
            const std::vector<bool> frames = frames_in({&sides[side].selection, 1});
            for (FrameId frame = 0; frame < frames.size(); ++frame) {
                if (frames[frame])
                    wanted[matching.positions[side][sides[side].selection.profile().frames[frame].function]] = true;
            }
        }
        for (size_t position = 0; position < wanted.size(); ++position) {
            if (!wanted[position]) continue;
            const diff::Matching::Function& function = matching.functions[position];
            numbers[position] = static_cast<u32>(listed.size());
            listed.push_back({label_of(function), function.symbol, function.image,
                              frame_kind(function.image, function.space, function.is_python)});
        }
    }
};

std::string verdict_table(const DiffSummary& summary, std::span<const u32> numbers) {
    if (summary.rows.empty()) return "";
    std::string table =
        R"(<div class="sheet"><table class="verdicts cards"><thead><tr><th>Verdict<th class="number">Self old)"
        R"(<th class="number">Self new<th class="number">Change<th class="number">95% interval<th>Image<th>Function<tbody>)";
    for (const DiffSummary::Row& row : summary.rows) {
        table += fmt::format(R"(<tr data-function="{0}"><td class="{1}">{2})", numbers[row.function],
                             row.waits.empty() ? row.label : "regression", row.label);
        for (const auto& [css_class, figure] : {std::pair("before", row.before),
                                                {"after", row.after},
                                                {"change", row.change},
                                                {"interval", row.interval}})
            table += fmt::format(R"(<td class="number {}">{}</td>)", css_class, escape_markup(figure));
        table += fmt::format("<td>{}<td class=\"name\"><button>{}</button>", escape_markup(row.image),
                             escape_markup(row.symbol));
        if (!row.story().empty()) table += fmt::format("<div class=\"path\">{}</div>", escape_markup(row.story()));
        table += '\n';
    }
    return table + "</table></div>\n";
}

std::string comparison_heading(const Comparison& comparison, DiffSummary summary, std::span<const u32> numbers,
                               const Selections& wholes, const std::vector<std::string>& warnings) {
    if (!summary.omission.empty()) summary.notes.insert(summary.notes.begin(), summary.omission);
    if (!comparison.waits.empty() && comparison.event_kind != EventKind::waiting)
        summary.notes.push_back(
            fmt::format("the graph is of {} alone, and doesn't show the waits", noun_for_cost(comparison)));
    if (comparison.cost.total_is_cpu_time)
        summary.notes.emplace_back(
            "the total above is the kernel's account of the CPU time; the graph adds up samples, so its total can "
            "differ");
    for (size_t side = 0; side < 2; ++side)
        summary.notes.push_back((side == 0 ? "old: " : "new: ") + join(describe_selection(*wholes[side]), ". "));
    return markup_list("facts", summary.facts) + markup_list("warnings", warnings) + verdict_table(summary, numbers) +
           markup_list("notes", summary.notes);
}

/// Sorted. Empty if there is only one, or if each side has its own: `old` and `new` would have no stack in common.
std::vector<std::string> common_programs(const Sides<diff::Side>& sides) {
    Sides<std::set<std::string>> programs;
    for (size_t side = 0; side < 2; ++side) {
        const analysis::Selection& selection = sides[side].selection;
        for (const Sample* sample : selection.samples)
            programs[side].insert(program_of(selection.profile().threads[sample->thread]));
    }
    // A helper may be too brief to be sampled every time.
    const auto is_common = [&](size_t side) {
        const analysis::Selection& selection = sides[side].selection;
        double alone = 0;
        for (const Sample* sample : selection.samples)
            alone += programs[1 - side].contains(program_of(selection.profile().threads[sample->thread]))
                         ? 0
                         : sample->weight;
        return selection.percent(alone) < 1;
    };
    if (!is_common(0) && !is_common(1)) return {};
    programs[0].merge(programs[1]);
    return programs[0].size() < 2 ? std::vector<std::string>() : std::vector(programs[0].begin(), programs[0].end());
}

PageSamples mean_costs(const diff::Matching& matching, const Sides<diff::Side>& sides,
                       const ComparedFunctions& compared, const std::vector<std::string>& programs,
                       PageStacks& stacks) {
    std::vector<PageSamples::Entry> entries;
    for (size_t side = 0; side < 2; ++side) {
        const analysis::Selection& selection = sides[side].selection;
        std::vector<u32> functions;
        functions.reserve(selection.profile().frames.size());
        for (const Frame& frame : selection.profile().frames)
            functions.push_back(compared.numbers[matching.positions[side][frame.function]]);
        const std::vector<u32> numbers = stacks.add(selection, functions);
        for (size_t i = 0; i < numbers.size(); ++i) {
            const auto program =
                std::lower_bound(programs.begin(), programs.end(),
                                 program_of(selection.profile().threads[selection.samples[i]->thread]));
            entries.push_back({{static_cast<u32>(program - programs.begin()), numbers[i], 0, WaitCause::none,
                                selection.samples[i]->context}});
            entries.back().measures.at(side) =
                selection.samples[i]->weight / static_cast<double>(sides[side].runs.size());
        }
    }
    return {std::move(entries), 0, false};
}

std::string headline_markup(std::string_view tag, const std::string& headline, diff::Verdict verdict) {
    return fmt::format("<{0} class=\"{1}\">{2}</{0}>\n", tag, name_of(verdict), escape_markup(headline));
}

std::string benchmark_table(const diff::Suite& suite) {
    const std::vector<std::string> titles = titles_of_figures(suite);
    std::string table = R"(<div class="sheet"><table id="benchmarks" class="cards"><thead><tr><th>Verdict)";
    for (const std::string& title : titles) table += "<th class=\"number\">" + title;
    table += "<th>Benchmark<tbody>\n";
    for (const diff::Suite::Benchmark& benchmark : suite.benchmarks) {
        table += fmt::format(R"(<tr><td class="{0}">{0})", name_of(benchmark.comparison.verdict));
        auto title = titles.begin();
        for (const DiffSummary::Figure& figure : summarise(benchmark.comparison).figures) {
            table += fmt::format(R"(<td class="number {}" data-title="{}">{})",
                                 figure.is_judged ? name_of(figure.verdict) : "", *title++,
                                 escape_markup(fmt::format("{} → {}, {}", figure.before, figure.after, figure.cell())));
        }
        table += fmt::format("<td class=\"name\"><a href=\"#benchmark={}\">{}</a>\n", escape_markup(benchmark.folder),
                             escape_markup(benchmark.name));
    }
    return table + "</table></div>\n";
}

}  // namespace

PageSection comparison_section(const Comparison& comparison, const Selections& wholes,
                               const std::vector<std::string>& warnings) {
    const diff::Matching& matching = comparison.matching;
    const Sides<diff::Side> sides = diff::sides_of(wholes, comparison.cost.manner);
    const DiffSummary summary = summarise(comparison);
    const ComparedFunctions functions(matching, sides, summary);
    const std::vector<std::string> programs = common_programs(sides);
    PageStacks stacks;
    const PageSamples samples = mean_costs(matching, sides, functions, programs, stacks);
    PageArchive archive;
    Json event = samples.to_json(archive);
    event.update({{"name", printable(comparison.event)}, {"unit", printable(comparison.unit)}});
    Json threads = Json::array();
    for (const std::string& program : programs.empty() ? std::vector{std::string()} : programs)
        threads.push_back(Json::array({-1, -1, program, program}));
    Json waits = Json::array();
    for (const DiffSummary::Row& row : summary.rows) {
        if (!row.waits.empty())
            waits.push_back(
                Json::array({functions.numbers[row.function], fmt::format("waits {} → {}; in {}", row.before, row.after,
                                                                          printable(noun_for_cost(comparison)))}));
    }
    const Json data{{"isDiff", true},
                    {"grownWaits", waits},
                    {"contexts", contexts_json()},
                    {"functions", to_json(functions.listed)},
                    {"cut", functions.numbers[matching.positions[0][cut_function]]},
                    {"stacks", stacks.to_json(archive)},
                    {"threads", threads},
                    {"events", Json::array({event})}};
    return {comparison_heading(comparison, summary, functions.numbers, wholes, warnings),
            still_markup({functions.listed, stacks, samples, comparison.unit, true, programs}), archive.pack(data)};
}

std::string diff_html(const Comparison& comparison, const PageSection& section) {
    const std::string headline = headline_of(comparison);
    return fill_page(headline, headline_markup("h1", headline, comparison.verdict), section.markup());
}

std::string suite_html(const diff::Suite& suite, const std::vector<PageSection>& sections) {
    std::string markup;
    for (size_t i = 0; i < sections.size(); ++i) {
        const diff::Suite::Benchmark& benchmark = suite.benchmarks[i];
        PageSection section = sections[i];
        section.heading.insert(0, headline_markup("h2", benchmark.name + " · " + headline_of(benchmark.comparison),
                                                  benchmark.comparison.verdict));
        // The first is the one that the page opens with.
        markup.insert(&benchmark == &suite.worst() ? 0 : markup.size(), section.markup(benchmark.folder));
    }
    const std::string headline = headline_of(suite);
    return fill_page(headline,
                     headline_markup("h1", headline, suite.verdict()) + markup_list("facts", facts_of(suite)) +
                         benchmark_table(suite),
                     markup);
}

}  // namespace kprof::render
