#pragma once

#include <optional>
#include <vector>

#include "analysis/patterns.hpp"

namespace kprof::analysis {

/// A copy of a profile's tables, without samples, whose stacks lack the matching frames. All other ids stay valid.
class HiddenFrames {
public:
    HiddenFrames(const FunctionNames& original, Matches hidden);
    HiddenFrames(const HiddenFrames&) = delete;
    HiddenFrames& operator=(const HiddenFrames&) = delete;

    [[nodiscard]] const FunctionNames& names() const { return *names_; }
    /// Where a sample of the original now lies. With no frame left, that is in the function [hidden].
    [[nodiscard]] StackId stack_of_cost(const Sample& sample) const;
    /// Nothing for calls of a hidden function, which are no calls of its caller.
    [[nodiscard]] std::optional<StackId> stack_of_calls(const Sample& calls) const;

private:
    [[nodiscard]] bool is_hidden(FrameId frame) const;
    void copy_stacks();

    const Profile& original_;
    Matches hidden_;
    Profile profile_;
    std::optional<FunctionNames> names_;
    /// For each of the original's stacks, what is left of it.
    std::vector<StackId> remains_;
    StackId all_hidden_ = empty_stack;
    StackId all_hidden_after_cut_ = empty_stack;
};

}  // namespace kprof::analysis
