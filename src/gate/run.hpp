#pragma once

#include "gate/config.hpp"
#include "gate/repository.hpp"
#include "gate/results.hpp"

namespace kprof::gate {

/// Builds both revisions, compares every benchmark, and writes the results. Throws if there is no verdict.
diff::Suite run_gate(Workshop& workshop, const Repository& repository, const Config& config,
                     const diff::Sides<Revision>& revisions, bool with_bisection, Results& results);

}  // namespace kprof::gate
