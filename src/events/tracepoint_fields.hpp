#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "events/event_spec.hpp"

namespace kprof::events {

/// From a tracepoint's file `format`, without the fields that all have, and without arrays of anything but letters.
std::vector<TracepointField> parse_tracepoint_format(const std::string& format);

/// `name_of` stands in for an address in the kernel.
std::string field_as_text(const TracepointField& field, Bytes raw,
                          const std::function<std::string(RuntimeAddress)>& name_of);

}  // namespace kprof::events
