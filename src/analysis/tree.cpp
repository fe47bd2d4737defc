#include "analysis/tree.hpp"

#include <algorithm>

#include "profile/stack_index.hpp"

namespace kprof::analysis {

CallTree::CallTree(const FunctionNames& names, std::span<const Sample* const> samples, Recursion recursion,
                   double least_weight) {
    add_samples(names, samples, recursion);
    totals_.resize(nodes_.size());
    for (const auto& [node, self] : selves_) totals_[node] += self;
    for (auto node = static_cast<StackId>(nodes_.size() - 1); node > 0; --node) {
        totals_[nodes_[node].caller] += totals_[node];
        if (totals_[node].size() >= least_weight) order_.push_back(node);
    }
    std::sort(order_.begin(), order_.end(), [&](StackId a, StackId b) {
        if (nodes_[a].caller != nodes_[b].caller) return nodes_[a].caller < nodes_[b].caller;
        return comes_first(names, {0, nodes_[b].frame, totals_[b]}, {0, nodes_[a].frame, totals_[a]});
    });
}

void CallTree::add_samples(const FunctionNames& names, std::span<const Sample* const> samples, Recursion recursion) {
    const Profile& profile = names.profile();
    StackIndex index;
    std::vector<StackId> by_stack(profile.stacks.size());
    const auto child_of = [&](StackId parent, FunctionId function) {
        const bool folds = recursion == Recursion::fold && parent != 0 && nodes_[parent].frame == function;
        return folds ? parent : index.intern(nodes_, {parent, function});
    };
    selves_.reserve(samples.size());
    std::vector<StackId> missing;
    for (const Sample* sample : samples) {
        StackId known = sample->stack;
        for (; known != empty_stack && by_stack[known] == 0; known = profile.stacks[known].caller)
            missing.push_back(known);
        StackId node = by_stack[known];
        for (; !missing.empty(); missing.pop_back())
            by_stack[missing.back()] = node = child_of(node, names.identity_of_frame(profile.leaf(missing.back())));
        selves_.push_back({node != 0 ? node : child_of(0, unknown_function), {sample->count, sample->weight}});
    }
    std::stable_sort(selves_.begin(), selves_.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
}

void CallTree::visit(const std::function<void(const TreeNode&)>& see) const {
    std::vector<std::pair<StackId, u32>> waiting;
    const auto offer_children = [&](StackId parent, u32 depth) {
        auto child = std::partition_point(order_.begin(), order_.end(),
                                          [&](StackId other) { return nodes_[other].caller < parent; });
        for (; child != order_.end() && nodes_[*child].caller == parent; ++child) waiting.emplace_back(*child, depth);
    };
    for (offer_children(0, 0); !waiting.empty();) {
        const StackId id = waiting.back().first;
        TreeNode node{waiting.back().second, nodes_[id].frame, totals_[id]};
        waiting.pop_back();
        auto self =
            std::partition_point(selves_.begin(), selves_.end(), [id](const auto& each) { return each.first < id; });
        for (; self != selves_.end() && self->first == id; ++self) node.self += self->second;
        see(node);
        offer_children(id, node.depth + 1);
    }
}

Tree CallTree::nodes() const {
    Tree tree;
    visit([&tree](const TreeNode& node) { tree.push_back(node); });
    return tree;
}

bool comes_first(const FunctionNames& names, const TreeNode& a, const TreeNode& b) {
    if (a.total.size() != b.total.size()) return a.total.size() > b.total.size();
    const Function& first = names.profile().functions[a.function];
    const Function& second = names.profile().functions[b.function];
    return std::tie(first.name, first.start) < std::tie(second.name, second.start);
}

}  // namespace kprof::analysis
