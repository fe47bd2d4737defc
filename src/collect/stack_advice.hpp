#pragma once

#include <array>

#include "base/cut_reason.hpp"
#include "base/diagnostics.hpp"
#include "runtimes/catalogue.hpp"

namespace kprof::collect {

/// What went wrong with a recording's stacks, and how often.
struct StackFaults {
    std::array<u64, cut_reasons.size()> cut{};
    /// Walks of frame pointers that started in a function without a frame, and so lack its caller.
    u64 skipped_callers = 0;
    /// Whether some were cut in Go, and whether that was without the kernel's walk of frame pointers.
    bool in_go = false;
    bool go_needs_chains = false;
    /// One whose generated code cut a stack.
    const runtimes::Runtime* runtime = nullptr;

    void note_go(bool had_chain) {
        in_go = true;
        go_needs_chains = go_needs_chains || !had_chain;
    }
    [[nodiscard]] u64 all_cut() const;
    [[nodiscard]] CutReason commonest() const;
    /// What to do about it; empty if nothing helps. `copy_bytes` is 0 where only frame pointers are followed.
    [[nodiscard]] std::string remedy(CutReason reason, u64 copy_bytes) const;
};

}  // namespace kprof::collect
