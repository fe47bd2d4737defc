#include "diff/soundness.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kprof::diff {

bool is_odd_part(const Profile& profile) {
    const auto length = profile.origins.size() == 1 ? parse_real(profile.origins.front().fact("rotate")) : std::nullopt;
    return length && (!profile.complete || profile.runs.empty() ||
                      std::abs(static_cast<double>(profile.runs.front().duration) / 1e9 - *length) > 0.1 * *length);
}

void require_sound(const Profile& profile, const Event& event, const std::string& name) {
    if (!profile.complete) fail("{} is cut short or damaged, so it can't be compared; record it again", name);
    for (const Run& run : profile.runs) {
        if (run.failed)
            fail(
                "{} has a run that failed with status {}, so it can't be compared; mend the command and record it "
                "again",
                name, run.status);
    }
    if (event.has_negative_weights)
        fail("{} has negative values of {}, so it is a difference already; `kprof report` shows it", name, event.name);
    if (event.weight <= 0 || event.samples <= 0)
        fail("{} has no samples of {}, so it can't be compared; run longer, or raise -F", name, event.name);
}

void require_alike(const Sides<const Event*>& events, const Sides<std::string>& names) {
    // perf adds modifiers of its own, and those that matter are compared below.
    const auto plain = [](const std::string& name) {
        const size_t colon = name.rfind(':');
        return colon != std::string::npos && name.find_first_not_of("ukhpPHG", colon + 1) == std::string::npos
                   ? name.substr(0, colon)
                   : name;
    };
    if (plain(events[0]->name) != plain(events[1]->name) || events[0]->unit != events[1]->unit) {
        fail("the events differ: {} has {} and {} has {}; record both with the same -e", names[0], events[0]->name,
             names[1], events[1]->name);
    }
    for (size_t side = 0; side < 2; ++side) {
        const Event& other = *events[1 - side];
        if ((events[side]->kernel && !other.kernel) || (events[side]->user && !other.user)) {
            fail("{} has {} time and {} hasn't; record both in the same way, and with the same permissions",
                 names[side], other.kernel ? "user" : "kernel", names[1 - side]);
        }
    }
}

}  // namespace kprof::diff
