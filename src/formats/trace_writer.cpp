#include <set>

#include "analysis/process_tree.hpp"
#include "formats/writers.hpp"
#include "profile/merge.hpp"
#include "profile/missed_time.hpp"
#include "trace/writer.hpp"

namespace kprof::formats {
namespace {

/// With their ancestors. The arguments of the others may be what a filter was meant to leave out.
void keep_selected_processes(std::vector<ProcessLife>& processes, std::span<const analysis::Selection> selections) {
    if (processes.empty()) return;
    const auto key = [](const ProcessLife& life) { return std::tuple(life.run, life.pid, life.start); };
    std::set<std::tuple<RunId, i32, u64>> kept;
    for (const analysis::Selection& each : selections) {
        for (const analysis::ProcessNode& node : analysis::process_tree(each)) kept.insert(key(node.life));
    }
    std::erase_if(processes, [&](const ProcessLife& life) { return !kept.contains(key(life)); });
}

}  // namespace

void write_trace(OutputStream& out, std::span<const analysis::Selection> selections) {
    const Profile& profile = selections.front().profile();
    std::vector<const Sample*> samples;
    for (const analysis::Selection& each : selections)
        samples.insert(samples.end(), each.samples.begin(), each.samples.end());
    samples.insert(samples.end(), selections.front().calls.begin(), selections.front().calls.end());
    for (const Sample* sample : selections.front().timed) {
        const auto has_it = [sample](const analysis::Selection& each) { return each.event_id == sample->event; };
        if (std::none_of(selections.begin(), selections.end(), has_it)) samples.push_back(sample);
    }
    Profile copy;
    merge(copy, profile, samples);
    if (std::any_of(selections.begin(), selections.end(), std::mem_fn(&analysis::Selection::is_partial)))
        keep_selected_processes(copy.processes, selections);
    // A trace has one set of facts, so only those that hold for every part are kept.
    for (const Origin& origin : profile.origins) {
        std::erase_if(copy.origins.front().facts,
                      [&origin](const auto& fact) { return origin.fact(fact.first) != fact.second; });
    }
    for (const analysis::Selection& each : selections) {
        copy.warnings.add(each.omissions());
        if (!each.is_partial() || each.samples.empty()) continue;
        copy.warnings.add(missed_time(profile));
        for (Run& run : copy.runs) {
            run.user_time = run.system_time = std::nullopt;
            run.account.reset();
            run.time_by_threads.clear();
        }
    }
    out << trace::serialize(copy);
}

}  // namespace kprof::formats
