#include "events/catalogue.hpp"

#include <linux/perf_event.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "events/event_parser.hpp"
#include "events/generic_events.hpp"
#include "events/permissions.hpp"
#include "events/plan.hpp"
#include "events/sysfs_events.hpp"

namespace kprof::events {

std::vector<ListedEvent> list_events(const std::string& glob, bool all, const SystemRoots& roots) {
    if (const int error = all ? 0 : try_access(Access::user_space))
        fail("no event can be sampled: {}", Permissions::read(roots).explain(Access::user_space, error));
    const std::string pattern = lower_case(glob.find_first_of("*?[") == std::string::npos ? "*" + glob + "*" : glob);
    const auto works = [&](const std::string& name) {
        try {
            return all || can_sample(parse_events(name, roots).front());
        } catch (const Error&) {
            return false;
        }
    };
    std::vector<ListedEvent> events;
    // Trying each of thousands of events would take too long, so only some kinds are tried.
    const auto add = [&](ListedEvent event, bool try_it) {
        const bool matches = glob_match(pattern, lower_case(event.name)) || event.kind == glob;
        if (matches && (!try_it || works(event.name))) events.push_back(std::move(event));
    };
    for (const GenericEvent& event : generic_events()) {
        const char* kind = event.type == PERF_TYPE_SOFTWARE   ? "software"
                           : event.type == PERF_TYPE_HARDWARE ? "hardware"
                                                              : "cache";
        add({event.name, kind, event.description + (event.alias.empty() ? "" : " (also " + event.alias + ")")}, true);
    }
    for (const auto& [name, terms] : named_pmu_events(roots)) add({name, "pmu", terms}, true);
    for (VendorEvent& event : works("cycles") ? vendor_events() : std::vector<VendorEvent>())
        add({event.name, "vendor", event.description, std::move(event.masks)}, false);
    for (const std::string& name : tracepoint_names(roots)) add({name, "tracepoint"}, false);
    return events;
}

}  // namespace kprof::events
