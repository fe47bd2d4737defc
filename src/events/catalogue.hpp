#pragma once

#include <string>
#include <vector>

#include "base/system_roots.hpp"
#include "events/vendor_events.hpp"

namespace kprof::events {

struct ListedEvent {
    /// As -e takes it.
    std::string name;
    std::string kind;
    std::string description;
    std::vector<UnitMask> masks;
};

/// The events whose name or kind matches: those that this user can sample here or, with `all`, every known one.
std::vector<ListedEvent> list_events(const std::string& glob, bool all, const SystemRoots& roots = {});

}  // namespace kprof::events
