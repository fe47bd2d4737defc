#pragma once

#include <optional>
#include <vector>

#include "analysis/heirs.hpp"
#include "analysis/patterns.hpp"

namespace kprof::analysis {

/// A copy of a profile's tables, without samples, whose stacks lack the matching frames. All other ids stay valid.
class HiddenFrames {
public:
    HiddenFrames(const FunctionNames& original, Matches hidden);
    HiddenFrames(const HiddenFrames&) = delete;
    HiddenFrames& operator=(const HiddenFrames&) = delete;

    [[nodiscard]] const FunctionNames& names() const { return *names_; }
    /// Whether the profile has call counts in place of stacks, so that a hidden function's callers are estimated.
    [[nodiscard]] bool is_estimate() const { return is_estimate_; }
    /// Replaces the content of `parts` with what is left of a sample of the original. Cost with no frame left lies in
    /// the function [hidden]. Calls of a hidden function leave nothing, since they are no calls of its caller.
    void hide(const Sample& sample, std::vector<Sample>& parts);

private:
    [[nodiscard]] bool is_hidden(FrameId frame) const;
    void copy_stacks();
    [[nodiscard]] StackId stack_of_cost(const Sample& sample) const;
    StackId add_stack(StackId caller, FrameId frame);

    const FunctionNames& original_names_;
    const Profile& original_;
    Matches hidden_;
    Profile profile_;
    std::optional<FunctionNames> names_;
    /// For each of the original's stacks, what is left of it.
    std::vector<StackId> remains_;
    bool is_estimate_ = false;
    std::map<FunctionId, Heirs> heirs_;
    StackId all_hidden_ = empty_stack;
    StackId all_hidden_after_cut_ = empty_stack;
};

}  // namespace kprof::analysis
