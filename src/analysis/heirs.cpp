#include "analysis/heirs.hpp"

#include <set>

namespace kprof::analysis {
namespace {

/// Hidden functions and the calls that lead to them. Taking one out puts its own callers in its place.
class HiddenGraph {
public:
    HiddenGraph(const FunctionNames& names, const std::vector<bool>& hidden) {
        const Profile& profile = names.profile();
        for (FunctionId id = 0; id < hidden.size(); ++id) {
            if (hidden[id]) nodes_[names.identity(id)];
        }
        for (const Sample& calls : profile.samples) {
            const StackNode& call = profile.stacks[calls.stack];
            const auto callee = nodes_.find(names.identity_of_frame(call.frame));
            if (profile.events[calls.event].is_cost() || calls.count == 0 || callee == nodes_.end()) continue;
            const FrameId site = profile.leaf(call.caller);
            const FunctionId caller = names.identity_of_frame(site);
            if (site == unknown_frame || !nodes_.contains(caller)) {
                callee->second.sites[site] += calls.count;
            } else {
                link(caller, callee->first, calls.count);
            }
        }
    }

    std::map<FunctionId, Heirs> resolve() {
        for (auto& [function, node] : nodes_) take_out(function, node);
        std::map<FunctionId, Heirs> heirs;
        for (auto& [function, node] : nodes_) heirs[function] = std::move(node.sites);
        return heirs;
    }

private:
    struct Node {
        Heirs sites;
        std::map<FunctionId, double> hidden_callers;
        std::set<FunctionId> hidden_callees;
    };

    /// A function's calls of itself bring nothing that the others don't.
    void link(FunctionId caller, FunctionId callee, double calls) {
        if (caller == callee) return;
        nodes_[callee].hidden_callers[caller] += calls;
        nodes_[caller].hidden_callees.insert(callee);
    }

    void take_out(FunctionId function, Node& node) {
        if (node.sites.empty() && node.hidden_callers.empty()) node.sites[unknown_frame] = 1;
        double all = 0;
        for (const auto* callers : {&node.sites, &node.hidden_callers}) {
            for (const auto& [caller, calls] : *callers) all += calls;
        }
        for (auto* callers : {&node.sites, &node.hidden_callers}) {
            for (auto& [caller, calls] : *callers) calls /= all;
        }
        for (const FunctionId callee : std::exchange(node.hidden_callees, {})) {
            const double calls = nodes_[callee].hidden_callers.extract(function).mapped();
            for (const auto& [site, share] : node.sites) nodes_[callee].sites[site] += calls * share;
            for (const auto& [caller, share] : node.hidden_callers) link(caller, callee, calls * share);
        }
    }

    std::map<FunctionId, Node> nodes_;
};

}  // namespace

std::map<FunctionId, Heirs> heirs_by_calls(const FunctionNames& names, const std::vector<bool>& hidden) {
    return HiddenGraph(names, hidden).resolve();
}

}  // namespace kprof::analysis
