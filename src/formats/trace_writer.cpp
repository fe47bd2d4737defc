#include "formats/writers.hpp"
#include "profile/merge.hpp"
#include "profile/missed_time.hpp"
#include "trace/writer.hpp"

namespace kprof::formats {

void write_trace(OutputStream& out, std::span<const analysis::Selection> selections) {
    const Profile& profile = selections.front().profile();
    std::vector<const Sample*> samples;
    for (const analysis::Selection& each : selections)
        samples.insert(samples.end(), each.samples.begin(), each.samples.end());
    samples.insert(samples.end(), selections.front().calls.begin(), selections.front().calls.end());
    Profile copy;
    merge(copy, profile, samples);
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
