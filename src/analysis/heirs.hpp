#pragma once

#include <map>
#include <vector>

#include "analysis/function_names.hpp"

namespace kprof::analysis {

/// Call sites with their shares, which add up to 1. `unknown_frame` has the part that no counted call leads to.
using Heirs = std::map<FrameId, double>;

/// For a profile with call counts in place of stacks: for each hidden function, by its identity, the callers that are
/// left to inherit from it. As in gprof, each call is taken to cost the same.
std::map<FunctionId, Heirs> heirs_by_calls(const FunctionNames& names, const std::vector<bool>& hidden);

}  // namespace kprof::analysis
