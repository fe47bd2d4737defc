#include "gate/run.hpp"

#include "gate/bisect.hpp"
#include "render/diff.hpp"

namespace kprof::gate {
namespace {

using diff::Verdict;

Build build_or_explain(Bench& bench, const Revision& revision, Results& results) {
    constexpr size_t lines_shown = 100;
    try {
        return bench.build(revision);
    } catch (const BuildError& error) {
        fail("{}{}\nIt ran in a fresh copy, without the files that git ignores. All its output is in {}.", error.what(),
             quote_end(error.output, lines_shown), results.write("failed-build.log", error.output));
    }
}

/// The benchmarks that regressed, each judged only by what did, so that bisecting follows that and nothing else.
std::vector<Benchmark> regressed_parts(const Config& config, const diff::Suite& suite) {
    const auto has_regressed = [](const std::optional<diff::Figure>& figure) {
        return figure && figure->verdict == Verdict::regression;
    };
    std::vector<Benchmark> parts;
    for (size_t i = 0; i < config.benchmarks.size(); ++i) {
        const diff::Comparison& found = suite.benchmarks[i].comparison;
        if (found.verdict != Verdict::regression) continue;
        diff::Judged& judged = parts.emplace_back(config.benchmarks[i]).settings.judging.judged;
        judged = {judged.cost && found.cost_verdict() == Verdict::regression,
                  judged.elapsed && has_regressed(found.elapsed), judged.memory && has_regressed(found.memory)};
    }
    return parts;
}

void write_reports(const diff::Suite& suite, const std::vector<render::PageSection>& sections, Results& results) {
    results.write("comment.md", render::suite_markdown(suite));
    results.write("junit.xml", render::suite_junit(suite));
    results.write("result.json", render::suite_json(suite));
    results.write("diff.html", render::suite_html(suite, sections));
}

}  // namespace

diff::Suite run_gate(Workshop& workshop, const Repository& repository, const Config& config,
                     const diff::Sides<Revision>& revisions, bool with_bisection, Results& results) {
    // Before the builds, which may take long.
    for (const Benchmark& benchmark : config.benchmarks) trial::Trial::require_possible(benchmark.settings);
    results.claim();
    Bench bench(workshop, repository, config.build);
    const diff::Sides<Build> builds{build_or_explain(bench, revisions[0], results),
                                    build_or_explain(bench, revisions[1], results)};
    diff::Suite suite{revisions};
    std::vector<render::PageSection> sections;
    const size_t count = config.benchmarks.size();
    for (const Benchmark& benchmark : config.benchmarks) {
        workshop.announce(fmt::format("benchmark {} of {}: {}", suite.benchmarks.size() + 1, count, benchmark.name));
        auto [trial, pair, warnings] = bench.run(benchmark, {&builds[0], &builds[1]}, count);
        const std::string folder = results.add_folder(benchmark.name);
        results.write(folder + "/old.kprof", trial->traces()[0]);
        results.write(folder + "/new.kprof", trial->traces()[1]);
        for (const std::string& sentence : warnings.sentences())
            workshop.reporter().warn(benchmark.name + ", " + sentence);
        suite.benchmarks.push_back({benchmark.name, folder, pair->compare(), warnings, benchmark.settings.strict});
        const diff::Comparison& comparison = suite.benchmarks.back().comparison;
        sections.push_back(render::comparison_section(comparison, pair->selections(), warnings.sentences()));
        results.write(folder + "/diff.html", render::diff_html(comparison, sections.back()));
    }
    // The verdict stands even if bisecting is cut off.
    write_reports(suite, sections, results);
    if (!with_bisection) return suite;
    const std::vector<Benchmark> parts = regressed_parts(config, suite);
    suite.bisection = parts.empty() ? diff::Bisection{.remark = "nothing regressed"}
                                    : bisect(workshop, repository, bench, builds, parts);
    write_reports(suite, sections, results);
    return suite;
}

}  // namespace kprof::gate
