#pragma once

#include "count/counts.hpp"
#include "record/options.hpp"

namespace kprof::count {

/// The events of the request, or else the usual ones, with what this user may count of each. `detailed` adds those of
/// the caches. Throws, with the remedy, where there would be nothing to show.
std::vector<Counter> plan_counters(const record::Options& options, bool detailed);

/// One whose count is the time for which the target ran.
Counter clock_for(const record::Options& options);

}  // namespace kprof::count
