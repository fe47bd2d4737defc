#include "analysis/hidden_frames.hpp"

#include "profile/python_stacks.hpp"

namespace kprof::analysis {

HiddenFrames::HiddenFrames(const FunctionNames& original, Matches hidden, Frames frames)
    : original_names_(original),
      original_(original.profile()),
      hidden_(std::move(hidden)),
      keeps_only_python_(frames == Frames::python),
      profile_(original_.without_stacks_and_samples()) {
    hidden_frames_.reserve(original_.frames.size());
    // The mark of a cut stays, since what it stands for is not known to match.
    for (const Frame& frame : original_.frames)
        hidden_frames_.push_back(frame.function != cut_function && hidden_.functions[frame.function]);
    if (frames == Frames::python || frames == Frames::without_interpreter) {
        hidden_in_python_ = python_functions(original_);
        python_ = innermost_frames(original_, hidden_in_python_);
        hidden_in_python_.flip();
        if (!keeps_only_python_) hidden_in_python_ = interpreter_functions(original_);
    }
    profile_.stacks.reserve(original_.stacks.size() + 4);
    copy_stacks();
    names_.emplace(profile_, original.always_full());
    is_estimate_ =
        original_.counts_calls() &&
        std::none_of(original_.samples.begin(), original_.samples.end(), [this](const Sample& sample) {
            return original_.events[sample.event].is_cost() && original_.stacks[sample.stack].caller != empty_stack;
        });
    if (is_estimate_) heirs_ = heirs_by_calls(original, hidden_.functions);
}

const std::vector<u8>& HiddenFrames::outermost_calls() const {
    if (!python_.empty() || is_estimate_) return names_->outermost_calls();
    if (!outermost_calls_.empty()) return outermost_calls_;
    const std::span<const u8> original = original_names_.outermost_calls();
    const std::span<const StackId> remains = remains_;
    outermost_calls_.assign(profile_.stacks.size(), 1);
    // Of the stacks that leave the same, the first is the one that has kept its frame.
    const std::span<u8> own = outermost_calls_;
    for (size_t id = remains.size() - 1; id > 0; --id) own[remains[id]] = original[id];
    return outermost_calls_;
}

/// The walk of Python's frames goes on where that of the native ones stops, unless they are only native ones' names.
bool HiddenFrames::is_hidden_in_python(FrameId frame) const {
    if (!original_.is_cut(frame)) return is_hidden(frame) || hidden_in_python_[original_.frames[frame].function];
    return keeps_only_python_ && has_walks_ && !is_of_python(original_.frames[frame].cut);
}

bool HiddenFrames::mends(StackId stack, CutReason cut) const {
    return keeps_only_python_ && has_python(stack) && original_.is_python(python_[stack]) && !is_of_python(cut);
}

void HiddenFrames::copy_stacks() {
    Interner interner(profile_);
    const FrameId nothing_left = interner.new_frame({.function = interner.function(unknown_image, "[hidden]")});
    all_hidden_ = interner.stack(empty_stack, nothing_left);
    all_hidden_after_cut_ = interner.stack(interner.stack(empty_stack, cut_frame), nothing_left);

    std::vector<bool> wanted(python_.size());
    for (StackId id = 0; id < python_.size(); ++id) wanted[id] = !has_python(id);
    remains_ = remains_without(hidden_frames_, wanted, interner);
    if (python_.empty()) return;

    wanted.flip();
    for (size_t id = wanted.size() - 1; id > 0; --id) {
        if (wanted[id]) wanted[original_.stacks[id].caller] = true;
    }
    std::vector<bool> gone_in_python(original_.frames.size());
    for (FrameId frame = 0; frame < gone_in_python.size(); ++frame) gone_in_python[frame] = is_hidden_in_python(frame);
    const std::vector<StackId> in_python = remains_without(gone_in_python, wanted, interner);
    for (StackId id = 0; id < python_.size(); ++id) {
        if (has_python(id)) remains_[id] = in_python[id];
    }
}

std::vector<StackId> HiddenFrames::remains_without(const std::vector<bool>& is_gone, const std::vector<bool>& wanted,
                                                   Interner& interner) {
    const std::span<const StackNode> stacks = original_.stacks;
    std::vector<StackId> remains(stacks.size());
    // Whether the frame that code at this place would have been inlined into is gone.
    const bool has_inlines =
        std::any_of(original_.frames.begin(), original_.frames.end(), std::mem_fn(&Frame::inlined));
    std::vector<bool> host_is_gone(has_inlines ? stacks.size() : 0);
    auto next = static_cast<StackId>(profile_.stacks.size());
    profile_.stacks.resize(next + stacks.size());
    const std::span<StackNode> left = profile_.stacks;
    StackId of_previous = empty_stack;
    for (StackId id = 1; id < stacks.size(); ++id) {
        if (!wanted.empty() && !wanted[id]) continue;
        auto [caller, frame] = stacks[id];
        // Most stacks follow their caller's, and reading back what was just written is slow.
        const StackId outer = caller + 1 == id && wanted.empty() ? of_previous : remains[caller];
        if (is_gone[frame]) {
            remains[id] = of_previous = outer;
            if (has_inlines) host_is_gone[id] = !original_.frames[frame].inlined || host_is_gone[caller];
            continue;
        }
        if (has_inlines && host_is_gone[caller] && original_.frames[frame].inlined) {
            Frame alone = original_.frames[frame];
            alone.inlined = false;
            frame = interner.frame(alone);
        }
        left[next] = {outer, frame};
        remains[id] = of_previous = next++;
    }
    profile_.stacks.resize(next);
    return remains;
}

StackId HiddenFrames::add_stack(StackId caller, FrameId frame) {
    profile_.stacks.push_back({caller, frame});
    return static_cast<StackId>(profile_.stacks.size() - 1);
}

StackId HiddenFrames::stack_of_cost(const Sample& sample) const {
    if (hidden_.threads[sample.thread]) return all_hidden_;
    const StackId left = remains_[sample.stack];
    const FrameId leaf = original_.leaf(sample.stack);
    if (!(has_python(sample.stack) ? is_hidden_in_python(leaf) : is_hidden(leaf))) return left;
    if (!profile_.is_cut(profile_.leaf(left))) return left != empty_stack ? left : all_hidden_;
    const StackId before_cut = profile_.stacks[left].caller;
    return before_cut != empty_stack && !profile_.is_cut(profile_.leaf(before_cut)) ? before_cut
                                                                                    : all_hidden_after_cut_;
}

void HiddenFrames::hide(const Sample& sample, std::vector<Sample>& parts) {
    parts.clear();
    const Event& event = original_.events[sample.event];
    const bool is_cost = event.is_cost() && event.kind != EventKind::timed;
    const auto [caller, leaf] = original_.stacks[sample.stack];
    if (!is_cost &&
        (hidden_.threads[sample.thread] || (has_python(sample.stack) ? is_hidden_in_python(leaf) : is_hidden(leaf))))
        return;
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
