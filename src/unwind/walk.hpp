#pragma once

#include "unwind/chain.hpp"

namespace kprof::unwind {

/// What a walk up one stack needs on every processor.
class Walk {
protected:
    /// No copy of a stack holds more frames than this.
    static constexpr size_t most_frames = 8192;

    Walk(const Snapshot& snapshot, const CodeMap& code, RuleBook& rules, std::vector<Location>& frames)
        : snapshot_(snapshot), code_(code), rules_(rules), frames_(frames), stack_{0, snapshot.stack} {}

    /// Evaluates the last frame's call frame information as it stands, slowly. Returns the CFA.
    [[nodiscard]] std::optional<u64> evaluate(std::span<u64> registers) const;
    /// Goes on from the last frame, which has that rule, with the kernel's chain from there, if it came there.
    std::optional<Ending> go_on_with_chain(const Rule& rule, std::optional<std::span<const RuntimeAddress>> chain);
    /// The same after a step has failed. Where the chain doesn't help, it says why the stack is cut.
    Ending give_up(const Rule& rule, std::optional<std::span<const RuntimeAddress>> chain, u64 missed);
    [[nodiscard]] CutReason lack_of_rules() const;

    const Snapshot& snapshot_;
    const CodeMap& code_;
    RuleBook& rules_;
    std::vector<Location>& frames_;
    StackCopy stack_;
    bool is_caller_ = false;
};

}  // namespace kprof::unwind
