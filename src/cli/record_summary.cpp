#include "cli/record_summary.hpp"

#include "base/text.hpp"
#include "events/permissions.hpp"

namespace kprof::cli {
namespace {

std::string describe_cuts(const record::Summary& summary, const record::Options& options) {
    const collect::CollectedCounts& counts = summary.counts;
    const auto cut = static_cast<double>(counts.stacks.all_cut());
    if (cut == 0) return "";
    const CutReason reason = counts.stacks.commonest();
    const u64 such = counts.stacks.cut[static_cast<size_t>(reason)];
    const bool copies = options.request.call_graph == events::CallGraph::dwarf;
    const double percent = 100 * cut / static_cast<double>(counts.samples);
    // That has a warning, with a remedy that helps.
    const bool is_of_short_copy =
        copies && reason == CutReason::copy_size && summary.stack_bytes < options.request.stack_bytes;
    const std::string remedy =
        percent < 1 || is_of_short_copy ? "" : counts.stacks.remedy(reason, copies ? options.request.stack_bytes : 0);
    return fmt::format("{} ({:.1f}%) cut short of the root, {}{}{}{}", count_of(cut, "stack"), percent,
                       such == counts.stacks.all_cut() ? "" : format_count(static_cast<double>(such)) + " of them ",
                       text_of(reason).phrase, remedy.empty() ? "" : "; ", remedy);
}

/// From a hundredth on there is a warning.
std::string describe_python(const collect::CollectedCounts& counts) {
    const u64 unnamed = counts.python.unnamed();
    if (unnamed == 0 || unnamed * 100 >= counts.samples || counts.python[collect::PythonOutcome::named] == 0) return "";
    return fmt::format("{} ({:.1f}%) in Python left with native frames alone",
                       count_of(static_cast<double>(unnamed), "sample"),
                       100 * static_cast<double>(unnamed) / static_cast<double>(counts.samples));
}

}  // namespace

std::string describe_trace(const record::Summary& summary, const std::string& path, u64 size) {
    std::vector<std::string> parts;
    for (const Event& event : summary.events) {
        if (event.kind == EventKind::elapsed) {
            parts.emplace_back("and elapsed time (`report -e wall`)");
            continue;
        }
        if (event.kind == EventKind::timed)
            parts.push_back(count_of(event.samples, "timed call") + " (`report --view calls`)");
        if (event.kind == EventKind::unpaired && event.samples > 0)
            parts.push_back(count_of(event.samples, "unpaired call"));
        if (event.kind == EventKind::timed || (!event.is_cost() && event.kind != EventKind::counted)) continue;
        parts.push_back(!event.is_cost() ? count_of(event.samples, "call")
                                         : fmt::format("{} of {}{}", count_of(event.samples, "sample"), event.name,
                                                       event.kernel ? "" : " (user space only)"));
    }
    return fmt::format("recorded {} in {} ({})", join(parts, ", "), path, format_size(static_cast<double>(size)));
}

void describe_ending(Console& console, const record::Summary& summary, const record::RunResult& last,
                     const record::Options& options) {
    if (options.delay != 0 && summary.counts.samples == 0)
        console.warn("nothing was sampled after the delay; lower -D if the command ends sooner");
    if (last.timed_out && !options.command.empty())
        console.say(
            fmt::format("--duration cut the command off{}", options.repeat > 1 ? ", which ended the series" : ""));
    if (last.status != 0 && options.repeat > 1)
        console.warn(fmt::format("the series ended at a run that failed with status {}", last.status));
    for (const std::string& line : {describe_cuts(summary, options), describe_python(summary.counts)}) {
        if (!line.empty()) console.say(line);
    }
    console.warn(summary.caveats);
    if (last.cramped && (summary.lost != 0 || options.request.ring_pages != 0))
        console.warn("the locked-memory limit kept the buffers small; " + events::locked_memory_remedy());
}

}  // namespace kprof::cli
