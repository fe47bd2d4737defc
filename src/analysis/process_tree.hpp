#pragma once

#include "analysis/selection.hpp"

namespace kprof::analysis {

struct ProcessNode {
    ProcessLife life;
    u32 depth = 0;
    /// Of the selection, in this process alone.
    Amount amount;
};

/// Depth first, and siblings by their start. It has the processes that lived in the selection's window, and if that is
/// filtered, only those with a sample in it and their ancestors. Where the profile lists no processes, they are made
/// out from the samples, which must have their times.
std::vector<ProcessNode> process_tree(const Selection& selection);

}  // namespace kprof::analysis
