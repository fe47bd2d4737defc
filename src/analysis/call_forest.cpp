#include "analysis/call_forest.hpp"

#include "base/hash_map.hpp"

namespace kprof::analysis {
namespace {

constexpr u32 no_function = ~u32{0};

}  // namespace

CallForest::CallForest(std::vector<Side> sides) {
    for (Side& side : sides) sides_.push_back({std::move(side)});
}

void CallForest::link() {
    for (Stacks& stacks : sides_) {
        if (!stacks.nodes.empty()) continue;
        const Profile& profile = stacks.profile();
        stacks.numbers_of_frames.reserve(profile.frames.size());
        for (const Frame& frame : profile.frames)
            stacks.numbers_of_frames.push_back(stacks.side.numbers[frame.function]);
        std::vector<Node>& nodes = stacks.nodes;
        nodes.resize(profile.stacks.size());
        std::vector<bool> has_samples(nodes.size());
        for (const Sample* sample : stacks.side.selection->samples) {
            nodes[sample->stack].total += sample->weight * stacks.side.scale;
            has_samples[sample->stack] = true;
        }
        // The empty stack keeps only the samples that have no frame at all.
        for (auto id = static_cast<StackId>(nodes.size() - 1); id > 0; --id) {
            if (nodes[id].first_callee == empty_stack && !has_samples[id]) continue;
            const StackId caller = profile.stacks[id].caller;
            if (caller != empty_stack) nodes[caller].total += nodes[id].total;
            nodes[id].next_sibling = std::exchange(nodes[caller].first_callee, id);
        }
    }
}

template <typename Visit>
CallForest::Weights CallForest::follow(Branch& branch, const Visit& visit) {
    Weights left{};
    for (const Stop& stop : branch.stops_) {
        const Stacks& stacks = sides_[stop.side];
        if (branch.towards == Towards::callers) {
            StackId caller = stop.stack;
            while (caller != empty_stack && stacks.function_at(caller) == branch.function)
                caller = stacks.profile().stacks[caller].caller;
            branch.is_recursive |= caller != stacks.profile().stacks[stop.stack].caller;
            if (caller != empty_stack) visit(Stop{caller, stop.side, stop.weight});
            continue;
        }
        const bool is_whole = branch.function == no_function;
        if (is_whole && stacks.nodes[empty_stack].total != 0)
            visit(Stop{empty_stack, stop.side, stacks.nodes[empty_stack].total});
        double rest = stop.weight;
        if (is_whole || stop.stack != empty_stack) waiting_.push_back(stop.stack);
        while (!waiting_.empty()) {
            StackId callee = stacks.nodes[waiting_.back()].first_callee;
            for (waiting_.pop_back(); callee != empty_stack; callee = stacks.nodes[callee].next_sibling) {
                if (stacks.function_at(callee) == branch.function) {
                    waiting_.push_back(callee);
                    branch.is_recursive = true;
                } else {
                    visit(Stop{callee, stop.side, stacks.nodes[callee].total});
                    rest -= stacks.nodes[callee].total;
                }
            }
        }
        // Fractions don't cancel exactly.
        if (std::abs(rest) > std::abs(stop.weight) * 1e-12) left.at(stop.side) += rest;
    }
    return left;
}

void CallForest::settle(Branch& branch) {
    for (const Stop& stop : branch.stops_) branch.total.at(stop.side) += stop.weight;
    branch.self = follow(branch, [&branch](const Stop& /*further*/) { branch.leads_on = true; });
}

CallForest::Branch& CallForest::whole() {
    if (whole_ != nullptr) return *whole_;
    link();
    whole_ = &branches_.emplace_back();
    whole_->function = no_function;
    for (u32 side = 0; side < sides_.size(); ++side)
        whole_->stops_.push_back(
            {empty_stack, side, sides_[side].side.selection->total.weight * sides_[side].side.scale});
    settle(*whole_);
    return *whole_;
}

CallForest::Branch& CallForest::total_of(u32 function, Towards towards) {
    Branch*& known = starts_[{function, towards}];
    if (known != nullptr) return *known;
    link();
    // Both directions start from the same places, and are mostly wanted together.
    std::vector<Stop> stops;
    for (u32 side = 0; side < sides_.size(); ++side) {
        const Stacks& stacks = sides_[side];
        const std::span<const StackNode> table = stacks.profile().stacks;
        const std::span<const u32> numbers = stacks.numbers_of_frames;
        for (StackId id = 1; id < table.size(); ++id) {
            if (numbers[table[id].frame] != function) continue;
            const Node& node = stacks.nodes[id];
            if (node.total == 0 && node.first_callee == empty_stack) continue;
            StackId outer = table[id].caller;
            while (outer != empty_stack && numbers[table[outer].frame] != function) outer = table[outer].caller;
            if (outer == empty_stack) stops.push_back({id, side, node.total});
        }
    }
    for (const Towards each : {Towards::callers, Towards::callees}) {
        Branch& branch = *(starts_[{function, each}] = &dead_end(function, each, 0));
        branch.stops_ = stops;
        settle(branch);
    }
    return *known;
}

CallForest::Branch& CallForest::self_of(u32 function) {
    Branch*& known = starts_[{function, std::nullopt}];
    if (known != nullptr) return *known;
    link();
    Branch& branch = *(known = &dead_end(function, Towards::callers, 0));
    branch.is_of_self = true;
    for (u32 side = 0; side < sides_.size(); ++side) {
        for (const Sample* sample : sides_[side].side.selection->samples) {
            if (sides_[side].function_at(sample->stack) == function)
                branch.stops_.push_back({sample->stack, side, sample->weight * sides_[side].side.scale});
        }
    }
    settle(branch);
    return branch;
}

CallForest::Branch& CallForest::dead_end(u32 function, Towards towards, double weight) {
    Branch& branch = branches_.emplace_back();
    branch.function = function;
    branch.towards = towards;
    branch.total = {weight, 0};
    return branch;
}

const std::vector<CallForest::Branch*>& CallForest::open(Branch& branch) {
    if (branch.next_) return *branch.next_;
    std::vector<Branch*> next;
    WordMap<Branch*> by_function;
    follow(branch, [&](const Stop& stop) {
        const u32 function = sides_[stop.side].function_at(stop.stack);
        Branch*& own = by_function[function];
        if (own == nullptr) own = next.emplace_back(&dead_end(function, branch.towards, 0));
        // Stacks with one caller mostly lie side by side.
        if (!own->stops_.empty() && own->stops_.back().stack == stop.stack && own->stops_.back().side == stop.side) {
            own->stops_.back().weight += stop.weight;
        } else {
            own->stops_.push_back(stop);
        }
    });
    for (Branch* each : next) {
        each->is_of_self = branch.is_of_self;
        settle(*each);
    }
    branch.stops_ = std::vector<Stop>();
    std::sort(next.begin(), next.end(), [](const Branch* a, const Branch* b) {
        return a->size() != b->size() ? a->size() > b->size() : a->function < b->function;
    });
    return branch.next_.emplace(std::move(next));
}

std::vector<CallForest::Occurrence> CallForest::occurrences(const std::vector<bool>& functions) {
    link();
    std::vector<Occurrence> found;
    WordMap<size_t> by_path;
    struct Step {
        StackId stack = empty_stack;
        u32 function = no_function;
        u64 path = 0;
    };
    for (u32 side = 0; side < sides_.size(); ++side) {
        const Stacks& stacks = sides_[side];
        for (std::vector<Step> steps(1); !steps.empty();) {
            const Step from = steps.back();
            steps.pop_back();
            for (StackId id = stacks.nodes[from.stack].first_callee; id != empty_stack;
                 id = stacks.nodes[id].next_sibling) {
                const u32 function = stacks.function_at(id);
                const u64 path = function == from.function ? from.path : mix(from.path + function + 1);
                if (!functions[function]) {
                    steps.push_back({id, function, path});
                    continue;
                }
                const auto [entry, is_new] = by_path.try_emplace(path, found.size());
                if (is_new) found.push_back({.stop = {id, side}});
                found[entry->second].total.at(side) += stacks.nodes[id].total;
            }
        }
    }
    const auto size = [](const Occurrence& each) { return std::max(std::abs(each.total[0]), std::abs(each.total[1])); };
    std::stable_sort(found.begin(), found.end(),
                     [&](const Occurrence& a, const Occurrence& b) { return size(a) > size(b); });
    return found;
}

std::vector<u32> CallForest::path_to(const Occurrence& occurrence) const {
    const Stacks& stacks = sides_[occurrence.stop.side];
    std::vector<u32> path;
    for (StackId id = occurrence.stop.stack; id != empty_stack; id = stacks.profile().stacks[id].caller) {
        if (path.empty() || path.back() != stacks.function_at(id)) path.push_back(stacks.function_at(id));
    }
    std::reverse(path.begin(), path.end());
    return path;
}

}  // namespace kprof::analysis
