#pragma once

#include <functional>
#include <string>

#include "base/bytes.hpp"
#include "profile/tally.hpp"

namespace kprof::trace {

/// Also true where the header is cut short or slightly damaged.
bool is_trace(Bytes bytes);

struct ReadOptions {
    Detail detail;
    /// A recorder is still appending, so an open end is no fault.
    bool live = false;
    /// Told how many bytes are done with.
    std::function<void(size_t)> advanced = [](size_t) {};
};

/// Reads everything that can be verified; a cut or damaged trace gives an incomplete profile with a warning about
/// `name`. Traces that were concatenated are merged. Throws only if nothing can be read.
/// Where the runs have no one time axis, a window is left to the caller.
Profile read(Bytes bytes, const std::string& name, const ReadOptions& options = {});

}  // namespace kprof::trace
