#include "analysis/hidden_frames.hpp"

#include "profile/interner.hpp"

namespace kprof::analysis {

HiddenFrames::HiddenFrames(const FunctionNames& original, Matches hidden)
    : original_names_(original), original_(original.profile()), hidden_(std::move(hidden)), profile_(original_) {
    profile_.samples = std::vector<Sample>();
    profile_.stacks.resize(1);
    copy_stacks();
    names_.emplace(profile_, original.always_full());
    is_estimate_ =
        original_.counts_calls() &&
        std::none_of(original_.samples.begin(), original_.samples.end(), [this](const Sample& sample) {
            return original_.events[sample.event].is_cost() && original_.stacks[sample.stack].caller != empty_stack;
        });
    if (is_estimate_) heirs_ = heirs_by_calls(original, hidden_.functions);
}

/// The mark of a cut stays, since what it stands for is not known to match.
bool HiddenFrames::is_hidden(FrameId frame) const {
    return !original_.is_cut(frame) && hidden_.functions[original_.frames[frame].function];
}

void HiddenFrames::copy_stacks() {
    Interner interner(profile_);
    const FrameId nothing_left = interner.frame({.function = interner.function(unknown_image, "[hidden]")});
    all_hidden_ = interner.stack(empty_stack, nothing_left);
    all_hidden_after_cut_ = interner.stack(interner.stack(empty_stack, cut_frame), nothing_left);

    remains_.resize(original_.stacks.size());
    // Whether the frame that code at this place would have been inlined into is gone.
    std::vector<bool> host_is_gone(original_.stacks.size());
    for (StackId id = 1; id < remains_.size(); ++id) {
        auto [caller, frame] = original_.stacks[id];
        if (is_hidden(frame)) {
            remains_[id] = remains_[caller];
            host_is_gone[id] = !original_.frames[frame].inlined || host_is_gone[caller];
            continue;
        }
        if (host_is_gone[caller] && original_.frames[frame].inlined) {
            Frame alone = original_.frames[frame];
            alone.inlined = false;
            frame = interner.frame(alone);
        }
        remains_[id] = add_stack(remains_[caller], frame);
    }
}

StackId HiddenFrames::add_stack(StackId caller, FrameId frame) {
    profile_.stacks.push_back({caller, frame});
    return static_cast<StackId>(profile_.stacks.size() - 1);
}

StackId HiddenFrames::stack_of_cost(const Sample& sample) const {
    if (hidden_.threads[sample.thread]) return all_hidden_;
    const StackId left = remains_[sample.stack];
    if (!is_hidden(original_.leaf(sample.stack))) return left;
    if (!profile_.is_cut(profile_.leaf(left))) return left != empty_stack ? left : all_hidden_;
    const StackId before_cut = profile_.stacks[left].caller;
    return before_cut != empty_stack && !profile_.is_cut(profile_.leaf(before_cut)) ? before_cut
                                                                                    : all_hidden_after_cut_;
}

void HiddenFrames::hide(const Sample& sample, std::vector<Sample>& parts) {
    parts.clear();
    const bool is_cost = original_.events[sample.event].is_cost();
    const auto [caller, leaf] = original_.stacks[sample.stack];
    if (!is_cost && (hidden_.threads[sample.thread] || is_hidden(leaf))) return;
    const FrameId giver = is_cost ? leaf : original_.leaf(caller);
    if (!is_estimate_ || !is_hidden(giver) || hidden_.threads[sample.thread]) {
        parts.emplace_back(sample).stack = is_cost ? stack_of_cost(sample) : remains_[sample.stack];
        return;
    }
    for (const auto& [site, share] : heirs_.at(original_names_.identity_of_frame(giver))) {
        const StackId heir = site != unknown_frame ? add_stack(empty_stack, site) : is_cost ? all_hidden_ : empty_stack;
        Sample& part = parts.emplace_back(sample);
        part.stack = is_cost ? heir : add_stack(heir, leaf);
        part.count *= share;
        part.weight *= share;
    }
}

}  // namespace kprof::analysis
