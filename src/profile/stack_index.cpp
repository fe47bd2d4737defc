#include "profile/stack_index.hpp"

#include "base/hash_map.hpp"
#include "base/limits.hpp"

namespace kprof {

StackId& StackIndex::probe(const StackNode& node, u64 attempt) {
    return slots_[(mix(pack(node.caller, node.frame)) + attempt) & (slots_.size() - 1)];
}

StackId& StackIndex::slot_for(const std::vector<StackNode>& stacks, const StackNode& node) {
    for (u64 attempt = 0;; ++attempt) {
        StackId& slot = probe(node, attempt);
        if (slot == empty_stack || stacks[slot] == node) return slot;
    }
}

void StackIndex::catch_up(const std::vector<StackNode>& stacks) {
    while (indexed_ < stacks.size()) {
        const auto id = static_cast<StackId>(indexed_++);
        if (stacks[id].caller + 1 == id) continue;
        slot_for(stacks, stacks[id]) = id;
        if (++used_ * 2 <= slots_.size()) continue;
        slots_.assign(slots_.size() * 4, empty_stack);
        used_ = 0;
        indexed_ = 1;
    }
}

StackId StackIndex::intern(std::vector<StackNode>& stacks, const StackNode& node) {
    if (node.caller + 1 < stacks.size()) {
        // Both places are far away, and are best fetched together.
        __builtin_prefetch(&probe(node, 0));
        if (stacks[node.caller + 1] == node) return node.caller + 1;
        catch_up(stacks);
        if (const StackId known = slot_for(stacks, node); known != empty_stack) return known;
    }
    if (stacks.size() >= limits::stack_nodes)
        fail("there are more distinct stack frames than the limit of {}", limits::stack_nodes);
    stacks.push_back(node);
    return static_cast<StackId>(stacks.size() - 1);
}

}  // namespace kprof
