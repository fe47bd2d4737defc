#pragma once

#include "diff/cost.hpp"
#include "diff/figures.hpp"

namespace kprof::diff {

/// Runs together are precise, but share their caches and hide what needs several CPUs. Runs alone are true, but noisy.
struct WeighedCost {
    /// That of the runs together, unless those alone have shown it to be wrong. Its notes say so.
    Cost cost;
    Doubt doubt = Doubt::none;
};

WeighedCost weigh_methods(Cost together, Cost alone);

}  // namespace kprof::diff
