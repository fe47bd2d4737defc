#include <fmt/format.h>

#include "base/text.hpp"
#include "render/diff.hpp"
#include "render/diff_summary.hpp"
#include "render/escape.hpp"

namespace kprof::render {
namespace {

using diff::Verdict;

std::string escaped_lines(const std::vector<std::string>& lines) {
    std::string text;
    for (const std::string& line : lines) text += escape_markup(line) + '\n';
    return text;
}

class TestSuite {
public:
    explicit TestSuite(bool strict) : strict_(strict) {}

    /// GitLab shows the element's text, and other systems its message.
    void add(const std::string& group, const std::string& name, Verdict verdict, bool is_aside,
             const std::string& message, const std::vector<std::string>& lines) {
        const bool fails =
            !is_aside && (verdict == Verdict::regression || (strict_ && verdict == Verdict::inconclusive));
        const bool is_skipped = !fails && (is_aside || verdict == Verdict::inconclusive);
        ++tests_;
        failures_ += fails ? 1 : 0;
        skipped_ += is_skipped ? 1 : 0;
        const std::string outcome = fails || is_skipped
                                        ? fmt::format("<{0} message=\"{1}\">{2}</{0}>", fails ? "failure" : "skipped",
                                                      escape_markup(message), escaped_lines(lines))
                                        : fmt::format("<system-out>{}</system-out>", escaped_lines(lines));
        cases_ += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", escape_markup(group),
                              escape_markup(name), outcome);
    }

    [[nodiscard]] std::string finish(const std::string& name, const std::vector<std::string>& output) const {
        return fmt::format(R"(  <testsuite name="{}" tests="{}" failures="{}" errors="0" skipped="{}">
{}    <system-out>{}</system-out>
  </testsuite>
)",
                           escape_markup(name), tests_, failures_, skipped_, cases_, escaped_lines(output));
    }

private:
    bool strict_;
    std::string cases_;
    size_t tests_ = 0;
    size_t failures_ = 0;
    size_t skipped_ = 0;
};

std::string junit_line(const DiffSummary::Row& row) {
    return fmt::format("{}: {} → {}, {}{}{}", row.label, row.before, row.after, row.change,
                       row.story().empty() ? "" : ", ", row.story());
}

/// All that there is to know of the verdict.
std::vector<std::string> verdict_lines(const DiffSummary& summary) {
    std::vector<std::string> lines{summary.headline};
    lines.insert(lines.end(), summary.facts.begin(), summary.facts.end());
    for (const DiffSummary::Row& row : summary.rows) {
        if (row.has_changed) lines.push_back(row.subject + ' ' + junit_line(row));
    }
    lines.insert(lines.end(), summary.notes.begin(), summary.notes.end());
    return lines;
}

std::string junit_document(const std::string& suites) {
    return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n" + suites + "</testsuites>\n";
}

}  // namespace

std::string diff_junit(const diff::Comparison& comparison, const std::vector<std::string>& warnings, bool strict) {
    const DiffSummary summary = summarise(comparison);
    TestSuite tests(strict);
    // The first case always agrees with the exit code.
    tests.add("kprof", "verdict", comparison.verdict, false, summary.headline + ' ' + join(summary.facts, ". "),
              verdict_lines(summary));
    for (const DiffSummary::Row& row : summary.rows) {
        const std::string& symbol = comparison.matching.functions[row.function].symbol;
        tests.add(row.image, row.waits.empty() ? symbol : fmt::format("{} (waits {})", symbol, row.waits), row.verdict,
                  row.is_aside, junit_line(row), {junit_line(row)});
    }
    std::vector<std::string> output = summary.facts;
    if (!summary.omission.empty()) output.push_back(summary.omission);
    for (const auto* lines : {&summary.notes, &warnings}) output.insert(output.end(), lines->begin(), lines->end());
    return junit_document(tests.finish("kprof diff", output));
}

std::string suite_junit(const diff::Suite& suite) {
    std::string suites;
    for (const diff::Suite::Benchmark& benchmark : suite.benchmarks) {
        const DiffSummary summary = summarise(benchmark.comparison);
        std::vector<std::string> lines = verdict_lines(summary);
        for (std::string& fact : facts_of(suite)) lines.push_back(std::move(fact));
        TestSuite tests(benchmark.strict);
        tests.add("kprof gate", benchmark.name, benchmark.comparison.verdict, false, summary.headline, lines);
        suites += tests.finish(benchmark.name, benchmark.warnings.sentences());
    }
    return junit_document(suites);
}

}  // namespace kprof::render
