#pragma once

#include "gate/bench.hpp"

namespace kprof::gate {

/// Finds the first commit with which one of `benchmarks` regressed, as they all have between the two ends. A commit
/// that can't be built, run or judged is passed over.
diff::Bisection bisect(Workshop& workshop, const Repository& repository, Bench& bench, const diff::Sides<Build>& ends,
                       const std::vector<Benchmark>& benchmarks);

}  // namespace kprof::gate
