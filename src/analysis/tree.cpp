#include "analysis/tree.hpp"

#include <algorithm>

#include "base/hash_map.hpp"

namespace kprof::analysis {
namespace {

struct Branch {
    u32 parent = 0;
    TreeNode node;
};

/// Entry 0 is the root, and parents come before their children.
Tree flatten(const FunctionNames& names, std::vector<Branch>& branches, double least_weight) {
    for (size_t i = branches.size() - 1; i > 0; --i) {
        branches[i].node.total += branches[i].node.self;
        branches[branches[i].parent].node.total += branches[i].node.total;
    }
    std::vector<u32> order;
    for (u32 i = 1; i < branches.size(); ++i) {
        if (branches[i].node.total.size() >= least_weight) order.push_back(i);
    }
    std::sort(order.begin(), order.end(), [&](u32 a, u32 b) {
        return branches[a].parent != branches[b].parent ? branches[a].parent < branches[b].parent
                                                        : comes_first(names, branches[b].node, branches[a].node);
    });
    Tree tree;
    for (std::vector<u32> waiting{0}; !waiting.empty();) {
        const u32 id = waiting.back();
        waiting.pop_back();
        if (id != 0) tree.push_back(branches[id].node);
        auto child =
            std::partition_point(order.begin(), order.end(), [&](u32 other) { return branches[other].parent < id; });
        for (; child != order.end() && branches[*child].parent == id; ++child) waiting.push_back(*child);
    }
    return tree;
}

}  // namespace

Tree call_tree(const FunctionNames& names, std::span<const Sample* const> samples, Recursion recursion,
               double least_weight) {
    const Profile& profile = names.profile();
    std::vector<Branch> branches(1);
    WordMap<u32> children;
    WordMap<u32> by_stack{{empty_stack, 0}};
    const auto child_of = [&](u32 parent, FunctionId function) {
        if (recursion == Recursion::fold && parent != 0 && branches[parent].node.function == function) return parent;
        const auto [entry, is_new] = children.try_emplace(pack(parent, function), static_cast<u32>(branches.size()));
        if (is_new) branches.push_back({parent, {parent == 0 ? 0 : branches[parent].node.depth + 1, function}});
        return entry->second;
    };
    std::vector<StackId> missing;
    for (const Sample* sample : samples) {
        StackId known = sample->stack;
        for (; !by_stack.contains(known); known = profile.stacks[known].caller) missing.push_back(known);
        u32 branch = by_stack[known];
        for (; !missing.empty(); missing.pop_back())
            by_stack[missing.back()] = branch = child_of(branch, names.identity_of_frame(profile.leaf(missing.back())));
        if (branch == 0) branch = child_of(0, unknown_function);
        branches[branch].node.self.add(*sample);
    }
    return flatten(names, branches, least_weight);
}

bool comes_first(const FunctionNames& names, const TreeNode& a, const TreeNode& b) {
    if (a.total.size() != b.total.size()) return a.total.size() > b.total.size();
    const Function& first = names.profile().functions[a.function];
    const Function& second = names.profile().functions[b.function];
    return std::tie(first.name, first.start) < std::tie(second.name, second.start);
}

}  // namespace kprof::analysis
