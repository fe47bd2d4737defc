#include "analysis/stack_totals.hpp"

namespace kprof::analysis {

std::vector<Amount> totals_by_group(const Selection& selection, const std::function<u32(FrameId)>& group_of) {
    constexpr u32 unnumbered = ~u32{0};
    const Profile& profile = selection.profile();
    const std::span<const StackNode> stacks = profile.stacks;
    std::vector<u32> groups_of_frames(profile.frames.size(), unnumbered);
    std::vector<Amount> totals;
    std::vector<u32> times_on_path;
    const auto number = [&](FrameId frame) {
        const u32 group = group_of(frame);
        totals.resize(std::max<size_t>(totals.size(), group + 1));
        times_on_path.resize(totals.size());
        return group;
    };

    // The latest sample's stack. A cut has no group, and a step's total is yet to be passed on to the one before.
    struct Step {
        StackId stack = empty_stack;
        u32 group = unnumbered;
        Amount total;
    };
    std::vector<Step> path(1);
    const auto leave_down_to = [&](size_t length) {
        Amount total;
        for (size_t depth = path.size(); depth-- > length;) {
            const Step& step = path[depth];
            total += step.total;
            if (step.group != unnumbered && --times_on_path[step.group] == 0) totals[step.group] += total;
        }
        path.resize(length);
        path.back().total += total;
    };

    std::vector<StackId> missing;
    for (const Sample* sample : selection.samples) {
        // Ids rise along a stack, so the higher of two can't be shared.
        size_t shared = path.size();
        for (StackId stack = sample->stack; stack != path[shared - 1].stack;) {
            if (stack > path[shared - 1].stack) {
                missing.push_back(std::exchange(stack, stacks[stack].caller));
            } else {
                --shared;
            }
        }
        leave_down_to(shared);
        path.resize(shared + missing.size());
        for (; !missing.empty(); missing.pop_back()) {
            const FrameId frame = stacks[missing.back()].frame;
            u32& group = groups_of_frames[frame];
            if (group == unnumbered && !profile.is_cut(frame)) group = number(frame);
            if (group != unnumbered) ++times_on_path[group];
            path[shared].stack = missing.back();
            path[shared++].group = group;
        }
        path.back().total.add(*sample);
        if (path.back().group != unnumbered) continue;
        if (const u32 own = number(profile.leaf(sample->stack)); times_on_path[own] == 0) totals[own].add(*sample);
    }
    leave_down_to(1);
    return totals;
}

std::vector<FunctionTotal> totals_by_function(const Selection& selection) {
    const FunctionNames& names = selection.names;
    const std::span<const StackNode> stacks = selection.profile().stacks;
    const std::span<const u8> is_outermost = selection.outermost_calls();
    std::vector<FunctionTotal> totals(selection.profile().functions.size());
    // Most stacks only pass on what the next one in the table has, so few need an amount of their own.
    std::vector<u32> slots(stacks.size());
    std::vector<Amount> amounts(1);
    amounts.reserve(2 * selection.samples.size());
    const auto add_at = [&](StackId stack, const Amount& amount) {
        if (slots[stack] == 0) {
            slots[stack] = static_cast<u32>(amounts.size());
            amounts.emplace_back();
        }
        amounts[slots[stack]] += amount;
    };
    for (const Sample* sample : selection.samples) {
        add_at(sample->stack, {sample->count, sample->weight});
        const FrameId frame = stacks[sample->stack].frame;
        if (sample->stack == empty_stack || names.identity_of_frame(frame) == cut_function) {
            totals[names.identity_of_frame(frame)].amount.add(*sample);
            totals[names.identity_of_frame(frame)].frame = frame;
        }
    }
    for (auto id = static_cast<StackId>(stacks.size() - 1); id > 0; --id) {
        if (slots[id] == 0) continue;
        for (const Amount total = amounts[slots[id]];; --id) {
            const auto [caller, frame] = stacks[id];
            if (const FunctionId function = names.identity_of_frame(frame);
                is_outermost[id] != 0 && function != cut_function) {
                totals[function].amount += total;
                totals[function].frame = frame;
            }
            if (caller == empty_stack) break;
            if (caller + 1 == id && slots[caller] == 0) continue;
            add_at(caller, total);
            break;
        }
    }
    return totals;
}

}  // namespace kprof::analysis
