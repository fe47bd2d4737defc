#pragma once

#include <linux/perf_event.h>

#include "base/file.hpp"
#include "events/plan.hpp"

namespace kprof::events {

/// These events start disabled. The first only counts.
perf_event_attr counting_attributes(const EventSpec& spec, const Encoding& encoding);
perf_event_attr attributes_for(const Plan& plan, const EventSpec& spec, const Encoding& encoding);

/// Empty, with errno set, on failure.
Descriptor open_event(perf_event_attr attributes, int pid, int cpu, unsigned long flags = 0, int leader = -1);

}  // namespace kprof::events
