#include "render/heading.hpp"

#include <fmt/core.h>

#include "analysis/table.hpp"
#include "base/text.hpp"
#include "profile/missed_time.hpp"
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

}  // namespace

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

std::vector<std::string> describe_selection(const analysis::Selection& selection) {
    const Event& event = selection.event();
    const Profile& profile = selection.profile();
    std::string opening = fmt::format("{}: {}", event.name, count_of(selection.total.samples, "sample"));
    if (selection.total.weight != selection.total.samples)
        opening += ", " + format_weight(selection.total.weight, event.unit) + (event.unit == "count" ? " events" : "");
    const auto runs =
        std::count_if(profile.runs.begin(), profile.runs.end(), [&](const Run& run) { return run.recorded(event); });
    if (profile.runs.size() > 1) opening += ", in " + count_of(static_cast<double>(runs), "run");
    if (runs != std::ssize(profile.runs)) opening += fmt::format(" of the {}", profile.runs.size());
    if (event.user != event.kernel) opening += event.user ? ", user space only" : ", kernel only";
    std::vector<std::string> lines{opening};
    for (std::string& line : describe_narrowing(selection)) lines.push_back(std::move(line));
    std::vector<std::string> kinds;
    for (const auto& [kind, weight] : analysis::split_by_kind(selection))
        kinds.push_back(fmt::format("{} {:.1f}%", kind, selection.percent(weight)));
    if (!kinds.empty() && !(kinds.size() == 1 && kinds.front().starts_with("unknown")))
        lines.push_back((selection.hides_frames ? "Charged to: " : "Spent in: ") + join(kinds, ", "));
    if (selection.is_much_beneath_python)
        lines.emplace_back("Python: --frames python charges native code to the function that calls it");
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
    if (selection.cut != 0)
        gaps.push_back(fmt::format("{} cut short of the root ({:.1f}%){}", count_of(selection.cut, "stack"),
                                   100 * selection.cut / selection.total.samples, describe_cuts(selection)));
    if (!gaps.empty()) lines.push_back("Missing: " + join(gaps, "; "));
    return lines;
}

}  // namespace kprof::render
