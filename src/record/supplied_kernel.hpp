#pragma once

#include <optional>

#include "collect/live_kernel.hpp"
#include "record/options.hpp"

namespace kprof::record {

/// Checks `-k` and `--kallsyms` against the running kernel, and throws if they are of another. Returns their names if
/// the live ones are hidden. Adds any doubt to the plan's warnings.
std::optional<collect::SuppliedKernelNames> supply_kernel_names(const Options& options, events::Plan& plan);

}  // namespace kprof::record
