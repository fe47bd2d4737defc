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
            CallGraph::Arc& link = arc(path_[i - 1], path_[i]);
            if (outermost) charge(link.of_callee, sample, path_[i] == leaf);
            if (last_position_[path_[i - 1]] == i - 1) charge(link.of_caller, sample, path_[i] == leaf);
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
        CallGraph::Arc& link = arc(path_[path_.size() - 2], path_.back());
        link.calls = link.calls.value_or(0) + calls.count;
    }

private:
    static void charge(CallGraph::Share& share, const Sample& sample, bool in_callee) {
        share.total.add(sample);
        if (in_callee) share.in_callee.add(sample);
    }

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

    CallGraph::Arc& arc(size_t caller, size_t callee) {
        const auto [entry, is_new] =
            arcs_.try_emplace(pack(static_cast<u32>(caller), static_cast<u32>(callee)), graph.arcs.size());
        if (is_new) {
            graph.arcs.push_back({caller, callee});
            graph.nodes[caller].callees.push_back(entry->second);
            graph.nodes[callee].callers.push_back(entry->second);
        }
        return graph.arcs[entry->second];
    }

    const FunctionNames& names_;
    WordMap<size_t> nodes_;
    WordMap<size_t> arcs_;
    std::vector<FrameId> frames_;
    std::vector<size_t> path_;
    std::vector<size_t> last_position_;
    std::vector<const Sample*> counted_for_;
};

template <typename Size>
std::vector<size_t> largest_first(std::vector<size_t> positions, const Size& size) {
    std::stable_sort(positions.begin(), positions.end(), [&](size_t a, size_t b) { return size(a) > size(b); });
    return positions;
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
    if (graph.estimated) estimate_from_calls(graph);
    for (CallGraph::Node& node : graph.nodes) {
        node.callers = largest_first(node.callers, [&](size_t i) {
            return std::pair(graph.arcs[i].of_callee.total.size(), graph.arcs[i].calls);
        });
        node.callees = largest_first(node.callees, [&](size_t i) {
            return std::pair(graph.arcs[i].of_caller.total.size(), graph.arcs[i].calls);
        });
    }
    return std::move(graph);
}

}  // namespace kprof::analysis
