#pragma once

#include <string>
#include <vector>

#include "events/event_spec.hpp"

/// The processor makers' own event names, through libpfm4.
namespace kprof::events {

struct UnitMask {
    std::string name;
    u64 code = 0;
    std::string description;
};

struct VendorEvent {
    std::string name;
    std::string description;
    std::vector<UnitMask> masks;
};

/// Those of this machine's cores.
std::vector<VendorEvent> vendor_events();

/// `name` is "EVENT[:MASK...]". One for each kind of core that has it; throws if its masks are wrong.
std::vector<Encoding> encode_vendor_event(const std::string& name);

}  // namespace kprof::events
