#pragma once

#include <functional>

#include "analysis/selection.hpp"

namespace kprof::analysis {

/// Inclusive cost, where a frame's group doesn't depend on the sample. It visits each node of the stacks once, however
/// many samples pass through it. A sample counts once for a group, and for that of a cut only if it ends there.
/// `group_of` is asked once for each frame that has any cost, and numbers the groups from 0.
std::vector<Amount> totals_by_group(const Selection& selection, const std::function<u32(FrameId)>& group_of);

}  // namespace kprof::analysis
