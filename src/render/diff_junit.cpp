#include <fmt/core.h>

#include "base/text.hpp"
#include "render/diff.hpp"
#include "render/escape.hpp"

namespace kprof::render {

using diff::Verdict;

std::string diff_junit(const diff::Comparison& comparison, const std::vector<std::string>& warnings, bool strict) {
    DiffSummary summary = summarise(comparison);
    std::string cases;
    size_t failures = 0;
    size_t skipped = 0;
    const auto add_case = [&](const std::string& group, const std::string& name, Verdict verdict, bool ignored,
                              const std::string& message) {
        const bool fails = !ignored && (verdict == Verdict::regression || (strict && verdict == Verdict::inconclusive));
        const bool is_skipped = !fails && (ignored || verdict == Verdict::inconclusive);
        failures += fails ? 1 : 0;
        skipped += is_skipped ? 1 : 0;
        const std::string outcome =
            fails || is_skipped
                ? fmt::format("<{} message=\"{}\"/>", fails ? "failure" : "skipped", escape_markup(message))
                : "";
        cases += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", escape_markup(group),
                             escape_markup(name), outcome);
    };
    // The first case always agrees with the exit code.
    add_case("kprof", "verdict", comparison.verdict, false, summary.headline + ' ' + join(summary.facts, ". "));
    for (const DiffSummary::Row& row : summary.rows) {
        add_case(row.image, comparison.function_of(*row.source).symbol, row.source->verdict,
                 row.source->ignored || row.source->is_aside,
                 fmt::format("{}: {} → {}, {}{}", row.verdict, row.before, row.after, row.change,
                             row.path.empty() ? "" : ", along " + row.path));
    }
    std::string output;
    for (const auto* lines : {&std::as_const(summary.facts), &std::as_const(summary.notes), &warnings}) {
        for (const std::string& line : *lines) output += escape_markup(line) + '\n';
    }
    return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="kprof diff" tests="{}" failures="{}" errors="0" skipped="{}">
{}    <system-out>{}</system-out>
  </testsuite>
</testsuites>
)",
                       summary.rows.size() + 1, failures, skipped, cases, output);
}

}  // namespace kprof::render
