#pragma once

#include <functional>

#include "analysis/selection.hpp"

namespace kprof::analysis {

/// Inclusive cost, where a frame's group doesn't depend on the sample. A sample counts once for a group, and for that
/// of a cut only if it ends there. `group_of` is asked only of frames that have any cost, and numbers the groups from
/// 0.
///
/// Each sample is followed only up to where it meets the one before. So if the stacks are in depth-first order, and the
/// samples in theirs, each node is visited once, however many samples pass through it.
std::vector<Amount> totals_by_group(const Selection& selection, const std::function<u32(FrameId)>& group_of);

/// The same by the identities of functions, which is quicker from the second selection of a profile on.
struct FunctionTotal {
    Amount amount;
    /// One of its frames, if it has any cost.
    std::optional<FrameId> frame;
};
std::vector<FunctionTotal> totals_by_function(const Selection& selection);

}  // namespace kprof::analysis
