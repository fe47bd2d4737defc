#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "render/diff_summary.hpp"
#include "render/style.hpp"

namespace kprof::render {
namespace {

using diff::Comparison;
using diff::Verdict;

std::string in_prose(std::vector<std::string> parts, std::string_view conjunction) {
    const std::string last = parts.back();
    parts.pop_back();
    return parts.empty() ? last : fmt::format("{} {} {}", join(parts, ", "), conjunction, last);
}

std::string finding_of_wait(const Comparison& comparison) {
    const diff::Wait& wait = comparison.waits.front();
    const bool is_new = wait.change.before < wait.change.after / 10;
    return fmt::format("{} now waits {}{} {}", label_of(comparison.matching.functions[wait.function]),
                       format_duration(wait.change.after - (is_new ? 0 : wait.change.before)), is_new ? "" : " more",
                       text_of(wait.cause).phrase);
}

std::string finding_of_cost(const Comparison& comparison) {
    const diff::Cost& cost = comparison.cost;
    const bool is_of_waits = comparison.event_kind == EventKind::waiting || cost.verdict != comparison.cost_verdict();
    if (is_of_waits && !comparison.waits.empty()) return finding_of_wait(comparison);
    const auto has_verdict = [&](const diff::Cost::Row& row) { return row.verdict == cost.verdict && row.has_say(); };
    const auto first = std::find_if(cost.rows.begin(), cost.rows.end(), has_verdict);
    const std::string noun = noun_for_cost(comparison);
    const std::string total = describe_change(cost.judged_total, cost.total_unit);
    if (first == cost.rows.end()) return fmt::format("{} {} in all, with no single function to blame", noun, total);
    const auto others = std::count_if(cost.rows.begin(), cost.rows.end(), has_verdict) - 1;
    const std::string change = describe_change(first->change, comparison.unit);
    const double share =
        (first->change.after - first->change.before) / (cost.judged_total.after - cost.judged_total.before);
    const bool is_like_the_rest = cost.total_verdict == cost.verdict && comparison.unit == cost.total_unit &&
                                  share < 0.6 && first->change.percent && cost.judged_total.percent &&
                                  std::abs(*first->change.percent) < 1.25 * std::abs(*cost.judged_total.percent);
    if (is_like_the_rest)
        return fmt::format("{} {} in all, spread over many functions, such as {} {}", noun, total,
                           label_of(comparison.function_of(*first)), change);
    const bool is_figure = change != "new" && change != "gone";
    return fmt::format(
        "{} {}{}; {} {} in all", label_of(comparison.function_of(*first)), is_figure ? change : "is " + change,
        others > 0 ? ", and " + count_of(static_cast<double>(others), "more function") : "", noun, total);
}

struct Aspect {
    std::string noun;
    bool is_judged = false;
    Verdict verdict = Verdict::unchanged;
    diff::Change change;
    std::string finding;
};

std::vector<Aspect> aspects_of(const Comparison& comparison) {
    std::vector<Aspect> aspects{{noun_for_cost(comparison) + (comparison.waits_are_cost ? " and blocked time" : ""),
                                 comparison.judged.cost, comparison.cost_verdict(), comparison.cost.judged_total,
                                 finding_of_cost(comparison)}};
    if (const auto& elapsed = comparison.elapsed) {
        const bool has_cause = !comparison.waits.empty() && aspects[0].finding != finding_of_wait(comparison);
        aspects.push_back(
            {"elapsed time", comparison.judged.elapsed, elapsed->verdict, elapsed->change,
             fmt::format("elapsed time {}{}", diff::format_ratio(elapsed->change.after / elapsed->change.before),
                         has_cause ? ", as " + finding_of_wait(comparison) : "")});
    }
    if (const auto& memory = comparison.memory) {
        aspects.push_back({"peak memory", comparison.judged.memory, memory->verdict, memory->change,
                           "peak memory " + diff::format_ratio(memory->change.after / memory->change.before)});
    }
    return aspects;
}

/// Elapsed time that only follows the CPU time is no news.
bool only_follows_cost(const Aspect& aspect, const Comparison& comparison) {
    const diff::Change& cost = comparison.cost.total;
    return aspect.noun == "elapsed time" && comparison.waits.empty() && comparison.judged.cost &&
           aspect.verdict == comparison.cost.total_verdict && cost.before > 0 &&
           std::abs(std::log(aspect.change.after / aspect.change.before)) <
               1.25 * std::abs(std::log(cost.after / cost.before)) + 0.05;
}

std::string unjudged_changes(const Comparison& comparison) {
    std::vector<std::string> findings;
    for (const Aspect& aspect : aspects_of(comparison)) {
        const bool is_large = aspect.verdict == Verdict::inconclusive
                                  ? aspect.change.percent.value_or(0) >= 20 && aspect.noun != noun_for_cost(comparison)
                                  : aspect.verdict != Verdict::unchanged;
        const bool is_the_cost =
            aspect.noun == "elapsed time" && comparison.event_kind == EventKind::elapsed && comparison.judged.cost &&
            std::abs(aspect.change.percent.value_or(0) - comparison.cost.total.percent.value_or(0)) < 5;
        if (!aspect.is_judged && is_large && !is_the_cost && !only_follows_cost(aspect, comparison))
            findings.push_back(aspect.finding + (aspect.verdict == Verdict::inconclusive ? ", in noisy runs" : ""));
    }
    return join(findings, "; ");
}

/// The figures that have the verdict, and what was found of them.
std::pair<std::string, std::string> judged_changes(const Comparison& comparison) {
    std::vector<std::string> nouns;
    std::vector<std::string> findings;
    std::vector<Aspect> aspects = aspects_of(comparison);
    if (comparison.verdict == Verdict::regression) {
        std::stable_sort(aspects.begin(), aspects.end(), [](const Aspect& a, const Aspect& b) {
            return a.change.percent.value_or(0) > b.change.percent.value_or(0);
        });
    }
    for (const Aspect& aspect : aspects) {
        if (!aspect.is_judged || aspect.verdict != comparison.verdict) continue;
        nouns.push_back(aspect.noun);
        if (!only_follows_cost(aspect, comparison)) findings.push_back(aspect.finding);
    }
    return {in_prose(nouns, "or"), join(findings, "; ")};
}

std::string verdict_sentence(const Comparison& comparison, const std::string& place) {
    const auto [nouns, findings] = judged_changes(comparison);
    if (comparison.verdict == Verdict::unchanged)
        return fmt::format("Unchanged{}: no difference in {} beyond the noise and the limits.", place, nouns);
    if (comparison.verdict == Verdict::inconclusive)
        return fmt::format("Inconclusive{}: these runs can neither show a regression in {} nor rule one out.", place,
                           nouns);
    return fmt::format("{}{}: {}.", comparison.verdict == Verdict::regression ? "Regression" : "Improvement", place,
                       findings);
}

std::string with_unjudged(const std::string& sentence, const std::string& changes) {
    return changes.empty() ? sentence : fmt::format("{} Not judged: {}.", sentence, changes);
}

}  // namespace

std::string headline_of(const Comparison& comparison, const std::string& place) {
    return with_unjudged(verdict_sentence(comparison, place), unjudged_changes(comparison));
}

std::string headline_of(const diff::Suite& suite) {
    const diff::Suite::Benchmark& worst = suite.worst();
    if (suite.benchmarks.size() == 1) return headline_of(worst.comparison, " in " + worst.name);
    std::vector<const diff::Suite::Benchmark*> alike;
    std::vector<std::string> unjudged;
    for (const diff::Suite::Benchmark& other : suite.benchmarks) {
        if (&other != &worst && other.comparison.verdict == suite.verdict()) alike.push_back(&other);
        // One that fails has the reader's attention already.
        if (const std::string changes = unjudged_changes(other.comparison); !changes.empty() && !other.fails())
            unjudged.push_back(fmt::format("in {}, {}", other.name, changes));
    }
    std::string headline = verdict_sentence(worst.comparison, " in " + worst.name);
    if (suite.verdict() == Verdict::unchanged) {
        headline = fmt::format("Unchanged: none of the {} benchmarks differs beyond the noise and the limits.",
                               suite.benchmarks.size());
    } else if (alike.size() == 1 && suite.verdict() != Verdict::inconclusive) {
        headline += fmt::format(" In {}: {}.", alike[0]->name, judged_changes(alike[0]->comparison).second);
    } else if (!alike.empty()) {
        headline += fmt::format(" Also in {}.", count_of(static_cast<double>(alike.size()), "more benchmark"));
    }
    return with_unjudged(headline, join(unjudged, "; "));
}

std::vector<std::string> facts_of(const diff::Suite& suite) {
    std::vector<std::string> facts{
        fmt::format("From {} to {}", suite.revisions[0].describe(), suite.revisions[1].describe())};
    if (suite.revisions[0].commit == suite.revisions[1].commit && !suite.revisions[1].has_uncommitted_changes)
        facts.back() += ", which is the same commit";
    if (!suite.bisection) return facts;
    const auto& [first_bad, remark] = *suite.bisection;
    facts.push_back(first_bad ? fmt::format("First bad commit: {} “{}”{}{}", first_bad->describe(), first_bad->subject,
                                            remark.empty() ? "" : "; ", remark)
                              : "No first bad commit: " + remark);
    return facts;
}

}  // namespace kprof::render
