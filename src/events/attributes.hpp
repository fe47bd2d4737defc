#pragma once

#include <linux/perf_event.h>

#include "base/file.hpp"
#include "events/plan.hpp"

namespace kprof::events {

/// The event starts disabled.
perf_event_attr attributes_for(const Plan& plan, const EventSpec& spec, const Encoding& encoding);

/// Empty, with errno set, on failure.
Descriptor open_event(perf_event_attr attributes, int pid, int cpu, unsigned long flags = 0);

}  // namespace kprof::events
