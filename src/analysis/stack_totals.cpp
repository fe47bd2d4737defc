#include "analysis/stack_totals.hpp"

namespace kprof::analysis {
namespace {

constexpr u32 no_group = ~u32{0};

struct LinkedStack {
    StackId first_callee = empty_stack;
    StackId next_sibling = empty_stack;
    /// A position in the amounts; the first of those is nothing.
    u32 self = 0;
};

/// Only the stacks that have samples, themselves or further in.
std::vector<LinkedStack> link_stacks(const Selection& selection, std::vector<Amount>& amounts) {
    const std::vector<StackNode>& stacks = selection.profile().stacks;
    std::vector<LinkedStack> linked(stacks.size());
    amounts.reserve(selection.samples.size() + 1);
    amounts.resize(1);
    for (const Sample* sample : selection.samples) {
        u32& self = linked[sample->stack].self;
        if (self == 0) {
            self = static_cast<u32>(amounts.size());
            amounts.emplace_back();
        }
        amounts[self].add(*sample);
    }
    for (auto id = static_cast<StackId>(stacks.size() - 1); id > 0; --id) {
        LinkedStack& own = linked[id];
        if (own.self != 0 || own.first_callee != empty_stack)
            own.next_sibling = std::exchange(linked[stacks[id].caller].first_callee, id);
    }
    return linked;
}

}  // namespace

std::vector<Amount> totals_by_group(const Selection& selection, const std::function<u32(FrameId)>& group_of) {
    const Profile& profile = selection.profile();
    std::vector<Amount> amounts;
    const std::vector<LinkedStack> linked = link_stacks(selection, amounts);

    std::vector<Amount> totals;
    std::vector<u32> times_on_path;
    std::vector<u32> groups(profile.frames.size(), no_group);
    const auto group_for = [&](FrameId frame) {
        u32& group = groups[frame];
        if (group != no_group) return group;
        group = group_of(frame);
        totals.resize(std::max<size_t>(totals.size(), group + 1));
        times_on_path.resize(totals.size());
        return group;
    };
    const auto add_alone = [&](FrameId frame, u32 self) {
        if (self == 0) return;
        if (const u32 group = group_for(frame); times_on_path[group] == 0) totals[group] += amounts[self];
    };
    add_alone(unknown_frame, linked[empty_stack].self);

    struct Step {
        StackId next_sibling = empty_stack;
        u32 group = no_group;
        Amount total;
    };
    std::vector<Step> path;
    for (StackId next = linked[empty_stack].first_callee; next != empty_stack || !path.empty();) {
        if (next != empty_stack) {
            const LinkedStack& own = linked[next];
            const FrameId frame = profile.leaf(next);
            const bool is_cut = selection.names.identity_of_frame(frame) == cut_function;
            if (is_cut) add_alone(frame, own.self);
            const u32 group = is_cut ? no_group : group_for(frame);
            if (!is_cut) ++times_on_path[group];
            path.push_back({own.next_sibling, group, amounts[own.self]});
            next = own.first_callee;
            continue;
        }
        const Step done = path.back();
        path.pop_back();
        if (done.group != no_group && --times_on_path[done.group] == 0) totals[done.group] += done.total;
        if (!path.empty()) path.back().total += done.total;
        next = done.next_sibling;
    }
    return totals;
}

}  // namespace kprof::analysis
