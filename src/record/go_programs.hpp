#pragma once

#include "record/options.hpp"

namespace kprof::record {

/// Whether a word of the command, or a process to attach to, is a Go program. Go's runtime works on a second stack,
/// from which only frame pointers lead back.
bool involves_go(const Options& options);

}  // namespace kprof::record
