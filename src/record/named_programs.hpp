#pragma once

#include "record/options.hpp"

/// What can be told before recording from the words of the command, and from the processes to attach to.
namespace kprof::record {

/// Go's runtime works on a second stack, from which only frame pointers lead back.
bool involves_go(const Options& options);

/// Whether one is Python or a script of any kind. A short job would be over before a walker that waited for it is
/// ready.
bool may_start_python(const Options& options);

}  // namespace kprof::record
