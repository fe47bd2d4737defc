#pragma once

#include <functional>
#include <vector>

#include "analysis/selection.hpp"
#include "diff/gate.hpp"

namespace kprof::diff {

/// Some of the runs of the old or the new profile, with their samples.
struct Side {
    Side(const analysis::Selection& whole, const std::function<bool(const Run&)>& is_wanted);

    analysis::Selection selection;
    std::vector<const Run*> runs;
    /// For each RunId, its position in `runs`.
    std::vector<u32> positions;
};

/// The runs that were made in this manner, and recorded the selections' event.
Sides<Side> sides_of(const Sides<const analysis::Selection*>& selections, Run::Manner manner);

/// Whether they are the runs of one series.
bool are_interleaved(const Sides<Side>& sides);
/// Whether the nth run of one side was also the neighbour in time of the nth of the other.
bool are_paired(const Sides<Side>& sides);

}  // namespace kprof::diff
