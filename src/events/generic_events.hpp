#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "events/event_spec.hpp"

namespace kprof::events {

/// An event that the kernel knows by number on every processor, under perf's names.
struct GenericEvent {
    std::string name;
    std::string alias;
    u32 type = 0;
    u64 config = 0;
    std::string description;
};

const std::vector<GenericEvent>& generic_events();
const GenericEvent* find_generic_event(std::string_view name);
/// As perf would spell an event that it has only the numbers of.
std::string name_of_event(u32 type, u64 config);

}  // namespace kprof::events
