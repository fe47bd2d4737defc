#pragma once

#include <optional>
#include <vector>

#include "analysis/heirs.hpp"
#include "analysis/query.hpp"
#include "profile/interner.hpp"

namespace kprof::analysis {

/// A copy of a profile's tables, without samples, whose stacks lack the matching frames. All other ids stay valid.
class HiddenFrames {
public:
    /// Stacks with Python frames also lose what `frames` leaves out.
    HiddenFrames(const FunctionNames& original, Matches hidden, Frames frames);
    HiddenFrames(const HiddenFrames&) = delete;
    HiddenFrames& operator=(const HiddenFrames&) = delete;

    [[nodiscard]] const FunctionNames& names() const { return *names_; }
    /// That of `names`, which hiding a whole function leaves as it was for the others.
    [[nodiscard]] const std::vector<u8>& outermost_calls() const;
    /// Whether the profile has call counts in place of stacks, so that a hidden function's callers are estimated.
    [[nodiscard]] bool is_estimate() const { return is_estimate_; }
    /// Whether what is left of a stack of the original is whole, although that was cut.
    [[nodiscard]] bool mends(StackId stack, CutReason cut) const;
    /// Replaces the content of `parts` with what is left of a sample of the original. Cost with no frame left lies in
    /// the function [hidden]. Calls of a hidden function leave nothing, since they are no calls of its caller.
    void hide(const Sample& sample, std::vector<Sample>& parts);

private:
    [[nodiscard]] bool is_hidden(FrameId frame) const { return hidden_frames_[frame]; }
    [[nodiscard]] bool is_hidden_in_python(FrameId frame) const;
    [[nodiscard]] bool has_python(StackId stack) const { return !python_.empty() && python_[stack] != unknown_frame; }
    void copy_stacks();
    /// `is_gone` is by frame. `wanted` says for which stacks the result is needed, unless that is all.
    std::vector<StackId> remains_without(const std::vector<bool>& is_gone, const std::vector<bool>& wanted,
                                         Interner& interner);
    [[nodiscard]] StackId stack_of_cost(const Sample& sample) const;
    StackId add_stack(StackId caller, FrameId frame);

    const FunctionNames& original_names_;
    const Profile& original_;
    Matches hidden_;
    std::vector<bool> hidden_frames_;
    /// By stack, its innermost Python frame; and by function, whether such a stack loses it. Both may be empty.
    std::vector<FrameId> python_;
    std::vector<bool> hidden_in_python_;
    bool keeps_only_python_;
    bool has_walks_ = original_.has_python();
    Profile profile_;
    std::optional<FunctionNames> names_;
    /// For each of the original's stacks, what is left of it.
    std::vector<StackId> remains_;
    mutable std::vector<u8> outermost_calls_;
    bool is_estimate_ = false;
    std::map<FunctionId, Heirs> heirs_;
    StackId all_hidden_ = empty_stack;
    StackId all_hidden_after_cut_ = empty_stack;
};

}  // namespace kprof::analysis
