#include "render/heading.hpp"

#include <fmt/format.h>

#include <numeric>

#include "analysis/code_kinds.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "profile/missed_time.hpp"
#include "profile/run_times.hpp"
#include "render/style.hpp"

namespace kprof::render {
namespace {

std::string describe_cuts(const analysis::Selection& selection) {
    const auto [reason, count] = *std::max_element(selection.cut_by_reason.begin(), selection.cut_by_reason.end(),
                                                   [](const auto& a, const auto& b) { return a.second < b.second; });
    if (reason == CutReason::unknown) return "";
    return fmt::format(", {}{}", selection.cut_by_reason.size() > 1 ? format_count(count) + " of them " : "",
                       text_of(reason).phrase);
}

std::string describe_waits(const analysis::Selection& selection) {
    const bool is_elapsed = selection.event().kind == EventKind::elapsed;
    std::multimap<double, WaitCause, std::greater<>> causes;
    for (const auto& [cause, weight] : selection.by_wait) causes.emplace(selection.percent(weight), cause);
    if (is_elapsed && !selection.by_wait.contains(WaitCause::cpu)) causes.emplace(0, WaitCause::cpu);
    std::vector<std::string> parts;
    for (const auto& [percent, cause] : causes) {
        if (cause != WaitCause::none && (percent >= 0.05 || cause == WaitCause::cpu))
            parts.push_back(fmt::format("{} {:.1f}%", phrase_among_waits(cause), percent));
    }
    if (!is_elapsed) return "Waiting: " + join(parts, ", ");
    const auto running = selection.by_wait.find(WaitCause::none);
    return fmt::format("Elapsed: running {:.1f}%; waiting {}",
                       running == selection.by_wait.end() ? 0 : selection.percent(running->second), join(parts, ", "));
}

}  // namespace

std::string describe_parallelism(const analysis::Selection& selection, bool is_partial) {
    std::vector<u64> times = time_by_threads(selection.profile());
    if (times.empty() || selection.event().kind != EventKind::elapsed) return "";
    times.resize(std::max<size_t>(times.size(), 2));
    const double whole = std::max(std::accumulate(times.begin(), times.end(), 0.0), 1.0);
    const auto [none, one] = std::pair(static_cast<double>(times[0]), static_cast<double>(times[1]));
    return fmt::format(
        "Parallelism{}: {:.2f} threads ran on average; none for {:.0f}% of the time, one for {:.0f}%, more for {:.0f}%",
        is_partial ? " of the whole" : "", mean_threads(times), 100 * none / whole, 100 * one / whole,
        100 * std::max(whole - none - one, 0.0) / whole);
}

std::string_view phrase_among_waits(WaitCause cause) {
    return cause == WaitCause::unknown ? "for something else" : text_of(cause).phrase;
}

std::vector<std::string> describe_narrowing(const analysis::Selection& selection) {
    const Event& event = selection.event();
    std::vector<std::string> lines;
    if (!selection.stack_options.empty()) lines.push_back("With: " + selection.stack_options);
    if (selection.is_partial()) {
        lines.push_back(fmt::format("Selected: {} of the whole ({}); percentages are of the selection",
                                    format_percent(selection.percent_of_event(selection.total)),
                                    count_of(event.samples, "sample")));
    }
    if (selection.beneath_symbols > 0 && !event.has_negative_weights) {
        lines.push_back(
            fmt::format("Not selected: {} of the whole is in what the functions of -S call; --focus takes that too",
                        format_percent(100 * selection.beneath_symbols / event.weight)));
    }
    return lines;
}

std::string describe_scope(const analysis::Selection& selection) {
    const Event& event = selection.event();
    const Profile& profile = selection.profile();
    std::string scope;
    const auto runs =
        std::count_if(profile.runs.begin(), profile.runs.end(), [&](const Run& run) { return run.recorded(event); }) -
        static_cast<ptrdiff_t>(event.absent_runs);
    if (profile.runs.size() > 1) scope += ", in " + count_of(static_cast<double>(runs), "run");
    if (runs != std::ssize(profile.runs)) scope += fmt::format(" of the {}", profile.runs.size());
    if (event.user != event.kernel) scope += event.user ? ", user space only" : ", kernel only";
    scope += event.describe_scaling();
    if (!event.filter.empty()) scope += ", where " + printable(event.filter);
    return scope;
}

std::vector<std::string> describe_losses(const analysis::Selection& selection) {
    const Event& event = selection.event();
    const Profile& profile = selection.profile();
    std::vector<std::string> gaps;
    if (!profile.complete) gaps.emplace_back("the input is cut short or damaged");
    if (profile.losses.samples() != 0)
        gaps.push_back(count_of(static_cast<double>(profile.losses.samples()), "sample") + " lost");
    if (profile.losses.python_frames != 0 && profile.has_python())
        gaps.push_back("the Python frames of " + count_of(static_cast<double>(profile.losses.python_frames), "sample"));
    if (const auto account = whole_account(profile); account && event.follows_cpu_time()) {
        const auto share = static_cast<double>((*account)[Gap::refused_kernel]) /
                           static_cast<double>(std::max<u64>(account->accounted, 1));
        if (share >= 0.025)
            gaps.push_back(fmt::format("{:.0f}% of the CPU time, which was in the kernel", 100 * share));
    }
    return gaps;
}

Heading heading_of(const analysis::Selection& selection) {
    const Event& event = selection.event();
    std::string opening = fmt::format(
        "{}: {}", event.name, count_of(selection.total.samples, event.kind == EventKind::timed ? "call" : "sample"));
    if (selection.total.weight != selection.total.samples)
        opening += ", " + format_weight(selection.total.weight, event.unit) + (event.unit == "count" ? " events" : "");
    opening += describe_scope(selection);
    Heading heading{opening, describe_narrowing(selection)};
    std::vector<std::string>& lines = heading.shares;
    std::vector<std::string> kinds;
    for (const auto& [kind, weight] : analysis::split_by_kind(selection))
        kinds.push_back(fmt::format("{} {:.1f}%", kind, selection.percent(weight)));
    if (!selection.by_wait.empty()) {
        lines.push_back(describe_waits(selection));
    } else if (event.kind != EventKind::timed && !kinds.empty() &&
               !(kinds.size() == 1 && kinds.front().starts_with("unknown")))
        lines.push_back((selection.hides_frames ? "Charged to: " : "Spent in: ") + join(kinds, ", "));
    if (std::string line = describe_parallelism(selection, selection.is_partial()); !line.empty())
        lines.push_back(std::move(line));
    if (selection.is_much_beneath_python)
        lines.emplace_back("Python: --frames python charges native code to the function that calls it");
    std::vector<std::string> gaps = describe_losses(selection);
    if (selection.cut != 0)
        gaps.push_back(fmt::format("{} cut short of the root ({:.1f}%){}", count_of(selection.cut, "stack"),
                                   100 * selection.cut / selection.total.samples, describe_cuts(selection)));
    if (!gaps.empty()) heading.missing = "Missing: " + join(gaps, "; ");
    return heading;
}

std::vector<std::string> describe_selection(const analysis::Selection& selection) {
    const Heading heading = heading_of(selection);
    std::vector<std::string> lines{heading.totals};
    for (const auto* part : {&heading.narrowing, &heading.shares})
        lines.insert(lines.end(), part->begin(), part->end());
    if (!heading.missing.empty()) lines.push_back(heading.missing);
    return lines;
}

}  // namespace kprof::render
