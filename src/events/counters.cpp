#include "events/counters.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "events/attributes.hpp"

namespace kprof::events {
namespace {

/// Before Linux 6.6, Arm's PMUs refuse a generic event that names its PMU.
EventSpec without_names_of_pmus(EventSpec spec) {
    for (Encoding& encoding : spec.encodings) {
        const bool is_generic = encoding.type == PERF_TYPE_HARDWARE || encoding.type == PERF_TYPE_HW_CACHE;
        if (!is_generic || encoding.config >> 32 == 0) continue;
        encoding.config &= UINT32_MAX;
        encoding.goes_by_cpu = true;
    }
    return spec;
}

}  // namespace

bool takes_counter(const EventSpec& spec) {
    const u32 type = spec.encodings.front().type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT;
}

int find_accepted_form(EventSpec& spec, const Attempt& attempt) {
    std::vector<EventSpec> forms{spec};
    if (EventSpec plain = without_names_of_pmus(spec); plain.encodings != spec.encodings)
        forms.push_back(std::move(plain));
    int error = 0;
    for (u32 precision = spec.precision + 1; precision-- > 0;) {
        for (EventSpec& form : forms) {
            // Apple's PMU demands it, as does a host whose guests have the counters to themselves. AMD's IBS refuses
            // it.
            for (const bool without_guests : {false, true}) {
                if (without_guests && !takes_counter(form)) continue;
                form.precision = precision;
                form.without_guests = without_guests;
                const int outcome = attempt(form);
                if (outcome == 0) {
                    spec = form;
                    return 0;
                }
                if (!without_guests) error = outcome;
            }
        }
    }
    return error;
}

bool means_no_counter(int error) { return error == ENOENT || error == ENODEV || error == ENXIO; }

std::string explain_refusal_of_counter(int error) {
    if (means_no_counter(error)) return "this machine has no hardware counters, as is usual for virtual ones";
    if (error == EOPNOTSUPP)
        return "this machine's hardware counters can't interrupt, or can't tell the kernel from user space";
    if (error == EBUSY) return "another program has the hardware counters to itself";
    return fmt::format("the kernel refused a hardware counter ({})", describe_errno(error));
}

std::string try_counting(const EventSpec& spec) {
    std::vector<Descriptor> events;
    for (const Encoding& encoding : spec.encodings) {
        perf_event_attr attributes = counting_attributes(spec, encoding);
        attributes.disabled = 0;
        for (const u32 cpu : encoding.goes_by_cpu ? encoding.cpus : std::vector<u32>{~u32{0}})
            events.push_back(open_event(attributes, 0, static_cast<int>(cpu)));
    }
    // Long enough for a shared counter to come round.
    constexpr u64 patience = 100 * millisecond;
    struct {
        u64 count = 0, enabled = 0, running = 0;
    } reading;
    bool has_run = false;
    for (u64 waited = 0; waited < patience;) {
        for (const Descriptor& event : events) {
            if (read(event.get(), &reading, sizeof reading) <= 0 || reading.count != 0) return "";
            has_run = has_run || reading.running != 0;
            waited = std::max(waited, reading.enabled + reading.running * 50);
        }
    }
    return has_run ? "this machine's hardware counters count nothing, as those of some virtual ones do"
                   : "other events, such as the NMI watchdog's, hold all the hardware counters";
}

}  // namespace kprof::events
