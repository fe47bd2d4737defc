#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/system_roots.hpp"
#include "events/event_spec.hpp"

namespace kprof::events {

/// Reads a comma-separated list of events, in perf's, libpfm4's or OProfile's spelling. Opens nothing.
std::vector<EventSpec> parse_events(std::string_view list, const SystemRoots& roots = {});

/// Blocked time, which `parse_events` knows by its name too.
EventSpec off_cpu_event();

}  // namespace kprof::events
