#pragma once

#include <functional>
#include <vector>

#include "collect/sample_batch.hpp"

namespace kprof::collect {

/// A sample's stack after unwinding and before it is named and interned. Both parts are innermost first.
struct StackDraft {
    std::vector<unwind::Location> user;
    std::vector<RuntimeAddress> kernel;
    /// Why a part doesn't reach its root.
    std::optional<CutReason> user_cut;
    std::optional<CutReason> kernel_cut;
};

/// May rewrite a stack in any way.
using StackPass = std::function<void(const PendingSample&, StackDraft&)>;

/// The corrections that every stack needs, in order.
std::vector<StackPass> usual_passes();

}  // namespace kprof::collect
