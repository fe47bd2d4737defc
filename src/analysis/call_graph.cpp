#include "analysis/call_graph.hpp"

#include <algorithm>
#include <numeric>

#include "base/hash_map.hpp"

namespace kprof::analysis {
namespace {

class Builder {
public:
    explicit Builder(const FunctionNames& names) : names_(names) {}

    CallGraph graph;

    void add_sample(const Sample& sample) {
        unfold(sample.stack);
        const size_t leaf = path_.back();
        graph.nodes[leaf].self.add(sample);
        last_position_.resize(graph.nodes.size());
        counted_for_.resize(graph.nodes.size());
        for (size_t i = 0; i < path_.size(); ++i) last_position_[path_[i]] = i;
        for (size_t i = 0; i < path_.size(); ++i) {
            const bool outermost = std::exchange(counted_for_[path_[i]], &sample) != &sample;
            if (outermost) graph.nodes[path_[i]].total.add(sample);
            if (i == 0 || path_[i - 1] == path_[i]) continue;
            const Amount amount{sample.count, sample.weight};
            graph.arcs.charge(arc(path_[i - 1], path_[i]), {amount, path_[i] == leaf ? amount : Amount()}, outermost,
                              last_position_[path_[i - 1]] == i - 1);
        }
    }

    void add_timed_calls(const Selection& selection) {
        std::vector<bool> is_counted;
        for (const CallGraph::Node& node : graph.nodes) is_counted.push_back(node.calls.has_value());
        for (const Sample* calls : selection.timed) {
            unfold(calls->stack);
            const bool is_call = selection.profile().events[calls->event].kind != EventKind::recursion;
            if (is_call && (path_.back() >= is_counted.size() || !is_counted[path_.back()])) add_calls(*calls);
        }
        for (CallTimes& times : call_times(selection)) {
            CallGraph::Node& node = graph.nodes[nodes_.at(times.function)];
            node.times = std::make_shared<const CallTimes>(std::move(times));
        }
    }

    void add_calls(const Sample& calls) {
        unfold(calls.stack);
        CallGraph::Node& callee = graph.nodes[path_.back()];
        const bool recursive = path_.size() > 1 && path_[path_.size() - 2] == path_.back();
        callee.calls = callee.calls.value_or(0) + (recursive ? 0 : calls.count);
        callee.recursive_calls += recursive ? calls.count : 0;
        if (path_.size() < 2 || recursive) return;
        graph.arcs.add_calls(arc(path_[path_.size() - 2], path_.back()), calls.count);
    }

private:
    void unfold(StackId stack) {
        names_.profile().unfold(stack, frames_);
        if (frames_.empty()) frames_.push_back(unknown_frame);
        path_.clear();
        for (const FrameId frame : frames_) {
            const FunctionId function = names_.identity_of_frame(frame);
            const auto [entry, is_new] = nodes_.try_emplace(function, graph.nodes.size());
            if (is_new) graph.nodes.push_back({function});
            path_.push_back(entry->second);
        }
    }

    u32 arc(size_t caller, size_t callee) {
        const auto [number, is_new] = graph.arcs.find_or_add(static_cast<u32>(caller), static_cast<u32>(callee));
        if (is_new) {
            graph.nodes[caller].callees.push_back(number);
            graph.nodes[callee].callers.push_back(number);
        }
        return number;
    }

    const FunctionNames& names_;
    WordMap<size_t> nodes_;
    std::vector<FrameId> frames_;
    std::vector<size_t> path_;
    std::vector<size_t> last_position_;
    std::vector<const Sample*> counted_for_;
};

template <typename Position, typename Size>
std::vector<Position> largest_first(const std::vector<Position>& positions, const Size& size) {
    std::vector<std::pair<decltype(size(0)), Position>> sized;
    sized.reserve(positions.size());
    for (const Position position : positions) sized.emplace_back(size(position), position);
    std::stable_sort(sized.begin(), sized.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
    std::vector<Position> sorted;
    sorted.reserve(sized.size());
    for (const auto& each : sized) sorted.push_back(each.second);
    return sorted;
}

std::vector<size_t> all_positions(size_t count) {
    std::vector<size_t> positions(count);
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
}

}  // namespace

std::vector<size_t> CallGraph::by_self() const {
    return largest_first(all_positions(nodes.size()), [this](size_t i) {
        return std::tuple(nodes[i].self.size(), nodes[i].calls, nodes[i].total.size());
    });
}

std::vector<size_t> CallGraph::by_total() const {
    return largest_first(all_positions(nodes.size()), [this](size_t i) {
        return std::tuple(nodes[i].total.size(), -nodes[i].self.size(), nodes[i].calls);
    });
}

CallGraph call_graph(const Selection& selection) {
    Builder builder(selection.names);
    for (const Sample* sample : selection.samples) builder.add_sample(*sample);
    CallGraph& graph = builder.graph;
    graph.estimated = selection.has_only_calls();
    for (const Sample* calls : selection.calls) builder.add_calls(*calls);
    builder.add_timed_calls(selection);
    graph.arcs.close();
    if (graph.estimated) estimate_from_calls(graph);
    for (CallGraph::Node& node : graph.nodes) {
        node.callers = largest_first(
            node.callers, [&](u32 i) { return std::pair(graph.arcs[i].of_callee.total.size(), graph.arcs[i].calls); });
        node.callees = largest_first(
            node.callees, [&](u32 i) { return std::pair(graph.arcs[i].of_caller.total.size(), graph.arcs[i].calls); });
    }
    return std::move(graph);
}

}  // namespace kprof::analysis
