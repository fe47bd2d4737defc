#include "analysis/call_graph.hpp"
#include "base/hash_map.hpp"

namespace kprof::analysis {

CallGraph::Arc CallGraph::Arcs::operator[](u32 number) const {
    const Usual& arc = usual_[number];
    const Rest rest = arc.rest != none ? rests_[arc.rest] : Rest{arc.of_callee};
    return {arc.caller, arc.callee, arc.of_callee, rest.of_caller, rest.calls};
}

u32& CallGraph::Arcs::slot_for(u32 caller, u32 callee) {
    for (u64 probe = mix(pack(caller, callee));; ++probe) {
        u32& slot = slots_[probe & (slots_.size() - 1)];
        if (slot == none || (usual_[slot].caller == caller && usual_[slot].callee == callee)) return slot;
    }
}

std::pair<u32, bool> CallGraph::Arcs::find_or_add(u32 caller, u32 callee) {
    if (2 * usual_.size() >= slots_.size()) {
        slots_.assign(2 * slots_.size(), none);
        for (u32 number = 0; number < usual_.size(); ++number)
            slot_for(usual_[number].caller, usual_[number].callee) = number;
    }
    u32& slot = slot_for(caller, callee);
    if (slot != none) return {slot, false};
    usual_.push_back({caller, callee});
    return {slot = static_cast<u32>(usual_.size() - 1), true};
}

CallGraph::Arcs::Rest& CallGraph::Arcs::rest_of(Usual& arc) {
    if (arc.rest != none) return rests_[arc.rest];
    arc.rest = static_cast<u32>(rests_.size());
    return rests_.emplace_back(Rest{arc.of_callee});
}

void CallGraph::Arcs::charge(u32 number, const Share& share, bool to_callee, bool to_caller) {
    const auto add_to = [&share](Share& sum) {
        sum.total += share.total;
        sum.in_callee += share.in_callee;
    };
    Usual& arc = usual_[number];
    if (arc.rest != none || to_callee != to_caller) {
        Rest& rest = rest_of(arc);
        if (to_caller) add_to(rest.of_caller);
    }
    if (to_callee) add_to(arc.of_callee);
}

void CallGraph::Arcs::add_calls(u32 number, double calls) {
    Rest& rest = rest_of(usual_[number]);
    rest.calls = rest.calls.value_or(0) + calls;
}

}  // namespace kprof::analysis
