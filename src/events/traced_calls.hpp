#pragma once

#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/system_roots.hpp"
#include "events/event_spec.hpp"

namespace kprof::events {

/// ftrace's function tracepoint, filtered to the kernel functions that match. Throws if a glob matches none.
EventSpec call_counting_event(const std::vector<std::string>& globs, const SystemRoots& roots);

struct TracedCall {
    /// Just inside the function.
    RuntimeAddress callee;
    RuntimeAddress return_address;
};

/// From the raw part of one of its samples.
TracedCall decode_call(Bytes raw);

}  // namespace kprof::events
