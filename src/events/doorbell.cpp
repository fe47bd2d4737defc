#include "events/doorbell.hpp"

#include <sys/mman.h>

#include "events/attributes.hpp"
#include "events/ring_sizes.hpp"
#include "events/sysfs_events.hpp"

namespace kprof::events {

Doorbell::Doorbell() {
    perf_event_attr attributes = counting_attributes({.kernel = false}, {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY});
    attributes.disabled = 0;
    attributes.comm = attributes.watermark = 1;
    attributes.wakeup_watermark = 1;
    for (const u32 cpu : online_cpus({})) {
        Descriptor event = open_event(attributes, -1, static_cast<int>(cpu));
        // The kernel overwrites a ring that is mapped read-only, so it never has to be drained.
        Mapping ring = Mapping::create(event, 2 * page_size(), PROT_READ, MAP_SHARED);
        if (!ring) {
            bells_.clear();
            return;
        }
        bells_.emplace_back(std::move(event), std::move(ring));
    }
}

std::vector<pollfd> Doorbell::poll_entries() const {
    std::vector<pollfd> entries;
    entries.reserve(bells_.size());
    for (const auto& [event, ring] : bells_) entries.push_back({event.get(), POLLIN, 0});
    return entries;
}

}  // namespace kprof::events
