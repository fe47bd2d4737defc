#pragma once

#include "events/plan.hpp"
#include "probes/sites.hpp"

namespace kprof::probes {

/// Times a function that does nothing, with each kind of probe that the sites have. Returns what follows "The probes
/// cost", or "" if that couldn't be measured.
std::string measure_cost(const Sites& sites, const events::Plan& plan, const SystemRoots& roots);

}  // namespace kprof::probes
