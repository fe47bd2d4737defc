#pragma once

#include "count/counts.hpp"
#include "record/options.hpp"
#include "record/own_process.hpp"

namespace kprof::count {

/// Counts for as many runs as the options ask. A run that fails or is interrupted ends the series.
Counts count_runs(const record::Options& options, std::vector<Counter> counters, const record::OwnProcess& state);

}  // namespace kprof::count
