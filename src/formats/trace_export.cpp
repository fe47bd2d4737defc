#include <fmt/core.h>

#include "formats/writers.hpp"
#include "profile/merge.hpp"
#include "trace/writer.hpp"

namespace kprof::formats {

std::string write_trace(const Profile& profile, Samples samples, Samples calls) {
    Profile copy;
    merge(copy, profile, samples, calls);
    // A trace has one set of facts, so only those that hold for every part are kept.
    for (const Origin& origin : profile.origins) {
        std::erase_if(copy.origins.front().facts,
                      [&origin](const auto& fact) { return origin.fact(fact.first) != fact.second; });
    }
    std::vector<double> kept(copy.events.size());
    for (const Sample& sample : copy.samples) kept[sample.event] += sample.weight;
    for (EventId id = 0; id < kept.size(); ++id) {
        if (kept[id] == 0 || kept[id] >= copy.events[id].weight * (1 - 1e-12)) continue;
        copy.warn(fmt::format("this trace is a selection: {:.1f}% of the {} that was recorded",
                              100 * kept[id] / copy.events[id].weight, copy.events[id].name));
        for (Run& run : copy.runs) run.user_time = run.system_time = std::nullopt;
    }
    return trace::serialize(copy);
}

}  // namespace kprof::formats
