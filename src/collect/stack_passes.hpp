#pragma once

#include <functional>
#include <vector>

#include "collect/python_counts.hpp"
#include "collect/sample_batch.hpp"

namespace kprof::collect {

/// A sample's stack after unwinding and before it is named and interned. Each part is innermost first.
struct StackDraft {
    struct PythonFrame {
        FrameId frame = unknown_frame;
        /// The position in `user` of the native frame that runs it; the end if that lies beyond a cut.
        size_t host = 0;
    };

    std::vector<unwind::Location> user;
    std::vector<RuntimeAddress> kernel;
    /// Why a part doesn't reach its root.
    std::optional<CutReason> user_cut;
    std::optional<CutReason> kernel_cut;

    std::vector<PythonFrame> python;
    std::optional<CutReason> python_cut;
    PythonOutcome python_outcome = PythonOutcome::not_in_python;
};

/// May rewrite a stack in any way.
using StackPass = std::function<void(const PendingSample&, StackDraft&)>;

/// The corrections that every stack needs, in order.
std::vector<StackPass> usual_passes();

}  // namespace kprof::collect
