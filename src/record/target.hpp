#pragma once

#include "events/event_set.hpp"
#include "record/options.hpp"

/// From what the user named to the threads, CPUs and cgroup that events are opened on.
namespace kprof::record {

/// Empty if the options name none.
Descriptor open_cgroup(const Options& options);
/// As a service's is at each restart. Its events then count nothing, even if another takes its name.
bool has_been_removed(const Descriptor& cgroup);
std::vector<i32> attached_processes(const Options& options);
/// Of the processes and threads that were named and aren't there.
Diagnostics warn_of_absent_targets(const Options& options);
/// `child` is a command that waits for its exec, or 0.
events::Target target_for(const Options& options, i32 child, const Descriptor& cgroup);

}  // namespace kprof::record
