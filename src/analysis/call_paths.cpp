#include "analysis/call_paths.hpp"

#include <algorithm>

namespace kprof::analysis {

CallPaths::CallPaths(const FunctionNames& names, Direction direction, Recursion recursion)
    : names_(names), direction_(direction), recursion_(recursion), positions_(names.profile().functions.size()) {}

void CallPaths::load(std::vector<Start> starts) {
    steps_.clear();
    chains_.clear();
    starts_recursively_ = false;
    // Samples that pass through one frame have the same callers.
    const auto key = [this](const Start& start) {
        return direction_ == Direction::to_leaves ? start.sample->stack : start.stack;
    };
    const auto by_key = [&key](const Start& a, const Start& b) { return key(a) < key(b); };
    if (!std::is_sorted(starts.begin(), starts.end(), by_key)) std::stable_sort(starts.begin(), starts.end(), by_key);
    for (size_t i = 0; i < starts.size(); ++i) {
        if (i == 0 || key(starts[i]) != key(starts[i - 1])) add_chain(starts[i]);
        chains_.back().amount.add(*starts[i].sample);
    }
}

void CallPaths::add_chain(const Start& start) {
    const std::vector<StackNode>& stacks = names_.profile().stacks;
    const size_t first = steps_.size();
    const bool inwards = direction_ == Direction::to_leaves;
    const StackId end = inwards ? stacks[start.stack].caller : empty_stack;
    StackId stack = inwards ? start.sample->stack : start.stack;
    do {
        steps_.push_back({names_.identity_of_frame(stacks[stack].frame) & 0x7fffffffU});
    } while ((stack = stacks[stack].caller) != end);

    const auto reverse = [&] { std::reverse(steps_.begin() + static_cast<ptrdiff_t>(first), steps_.end()); };
    if (inwards) reverse();
    if (recursion_ == Recursion::fold) fold(first, inwards);
    starts_recursively_ |= steps_[first].recursive != 0;
    if (direction_ == Direction::from_roots) reverse();
    chains_.push_back({{}, first, steps_.size()});
}

void CallPaths::fold(size_t first, bool inwards) {
    const std::span chain = std::span(steps_).subspan(first);
    u32 kept = 0;
    for (const Step step : chain) {
        u32& position = positions_[step.function];
        // The frame's nearest caller is kept, even where the function is further out too.
        const bool keeps_caller = !inwards && position == 0 && kept > 1;
        if (position < kept && chain[position].function == step.function && !keeps_caller) {
            // Code without a name or a start may be any number of functions, so only neighbours become one.
            const Function& function = names_.profile().functions[step.function];
            const bool is_one =
                step.function != cut_function && (!function.name.empty() || function.start != no_address);
            if (is_one || position + 1 == kept) {
                chain[position].recursive = is_one ? 1 : 0;
                kept = position + 1;
                continue;
            }
        }
        chain[position = kept++] = step;
    }
    steps_.resize(first + kept);
}

void CallPaths::visit_tree(double least_weight, size_t skipped, const std::function<void(const Node&)>& visit) {
    struct Branch {
        Node node;
        std::span<Chain> chains;
    };
    // Only the branches that are heavy enough are followed, so the work doesn't grow with the many that aren't.
    std::vector<Branch> waiting;
    const auto split = [&](std::span<Chain> chains, u32 depth, double weight) {
        const auto end =
            std::partition(chains.begin(), chains.end(), [](const Chain& chain) { return chain.next < chain.end; });
        const auto by_function = [this](const Chain& a, const Chain& b) {
            return steps_[a.next].function < steps_[b.next].function;
        };
        if (!std::is_sorted(chains.begin(), end, by_function)) std::sort(chains.begin(), end, by_function);
        const auto siblings = static_cast<ptrdiff_t>(waiting.size());
        for (auto next = chains.begin(); next != end;) {
            const auto first = next;
            Node node{{depth, steps_[first->next].function}, false, false, weight};
            for (; next != end && steps_[next->next].function == node.function; ++next) {
                node.total += next->amount;
                node.recursive |= steps_[next->next++].recursive != 0;
            }
            if (node.total.size() >= least_weight) waiting.push_back({node, {first, next}});
        }
        std::sort(waiting.begin() + siblings, waiting.end(),
                  [this](const Branch& a, const Branch& b) { return comes_first(names_, b.node, a.node); });
        if (siblings < std::ssize(waiting)) waiting[static_cast<size_t>(siblings)].node.is_last = true;
    };

    double whole = 0;
    for (Chain& chain : chains_) {
        chain.next += skipped;
        whole += chain.amount.weight;
    }
    for (split(chains_, 0, whole); !waiting.empty();) {
        const Branch branch = waiting.back();
        waiting.pop_back();
        visit(branch.node);
        split(branch.chains, branch.node.depth + 1, branch.node.total.weight);
    }
}

void CallPaths::visit_chains(double least_weight, const VisitChain& visit) {
    const auto steps_of = [this](const Chain& chain) {
        return std::span(steps_).subspan(chain.next, chain.end - chain.next);
    };
    const auto by_functions = [&](const Chain& a, const Chain& b) {
        const std::span first = steps_of(a);
        const std::span second = steps_of(b);
        return std::lexicographical_compare(first.begin(), first.end(), second.begin(), second.end(),
                                            [](Step x, Step y) { return x.function < y.function; });
    };
    std::sort(chains_.begin(), chains_.end(), by_functions);
    size_t distinct = 0;
    for (const Chain& chain : chains_) {
        if (distinct != 0 && !by_functions(chains_[distinct - 1], chain)) {
            chains_[distinct - 1].amount += chain.amount;
        } else {
            chains_[distinct++] = chain;
        }
    }
    chains_.resize(distinct);
    std::erase_if(chains_, [least_weight](const Chain& chain) { return chain.amount.size() < least_weight; });
    std::stable_sort(chains_.begin(), chains_.end(),
                     [](const Chain& a, const Chain& b) { return a.amount.size() > b.amount.size(); });
    for (const Chain& chain : chains_) visit(steps_of(chain), chain.amount, &chain == &chains_.back());
}

}  // namespace kprof::analysis
