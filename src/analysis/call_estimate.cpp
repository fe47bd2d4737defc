#include <algorithm>

#include "analysis/call_graph.hpp"

namespace kprof::analysis {
namespace {

/// Appends the nodes not yet visited that `start` leads to, each after all that it leads to.
void visit(const CallGraph& graph, size_t start, bool towards_callers, std::vector<bool>& visited,
           std::vector<size_t>& finished) {
    if (visited[start]) return;
    visited[start] = true;
    for (std::vector<std::pair<size_t, size_t>> path{{start, 0}}; !path.empty();) {
        const size_t node = path.back().first;
        const std::vector<u32>& arcs = towards_callers ? graph.nodes[node].callers : graph.nodes[node].callees;
        if (path.back().second == arcs.size()) {
            finished.push_back(node);
            path.pop_back();
            continue;
        }
        const CallGraph::Arc arc = graph.arcs[arcs[path.back().second++]];
        const size_t next = towards_callers ? arc.caller : arc.callee;
        if (!visited[next]) path.emplace_back(next, 0);
        visited[next] = true;
    }
}

/// Groups of functions that call one another, with callees before their callers (Kosaraju's method).
std::vector<std::vector<size_t>> components(const CallGraph& graph) {
    std::vector<bool> visited(graph.nodes.size());
    std::vector<size_t> order;
    for (size_t node = 0; node < graph.nodes.size(); ++node) visit(graph, node, true, visited, order);
    visited.assign(visited.size(), false);
    std::vector<std::vector<size_t>> found;
    for (auto node = order.rbegin(); node != order.rend(); ++node) {
        if (!visited[*node]) visit(graph, *node, false, visited, found.emplace_back());
    }
    return found;
}

Amount scaled(const Amount& amount, double factor) { return {amount.samples * factor, amount.weight * factor}; }

}  // namespace

void estimate_from_calls(CallGraph& graph) {
    u32 cycles = 0;
    for (const std::vector<size_t>& members : components(graph)) {
        const u32 cycle = members.size() > 1 ? ++cycles : 0;
        CallGraph::Share whole;
        for (const size_t member : members) {
            graph.nodes[member].cycle = cycle;
            whole.total += graph.nodes[member].total;
            whole.in_callee += graph.nodes[member].self;
        }
        std::vector<u32> entries;
        double calls = 0;
        for (const size_t member : members) {
            for (const u32 number : graph.nodes[member].callers) {
                const CallGraph::Arc arc = graph.arcs[number];
                if (cycle != 0 && graph.nodes[arc.caller].cycle == cycle) continue;
                entries.push_back(number);
                calls += arc.calls.value_or(0);
            }
        }
        for (const u32 number : entries) {
            const CallGraph::Arc arc = graph.arcs[number];
            const double part = calls > 0 ? arc.calls.value_or(0) / calls : 0;
            const CallGraph::Share share{scaled(whole.total, part), scaled(whole.in_callee, part)};
            graph.arcs.charge(number, share, true, true);
            graph.nodes[arc.caller].total += share.total;
        }
    }
}

}  // namespace kprof::analysis
