#include "analysis/call_times.hpp"

#include <algorithm>
#include <map>

namespace kprof::analysis {

namespace {

bool is_quicker(const Sample* a, const Sample* b) { return a->weight < b->weight; }

}  // namespace

void CallTimes::add(const CallTimes& other) {
    const auto first_new = samples.insert(samples.end(), other.samples.begin(), other.samples.end());
    std::inplace_merge(samples.begin(), first_new, samples.end(), is_quicker);
    all += other.all;
    total += other.total;
    unpaired += other.unpaired;
}

std::optional<double> CallTimes::percentile(size_t percent) const {
    if (!has_each_call()) return std::nullopt;
    return samples[(samples.size() * percent + 99) / 100 - 1]->weight;
}

std::vector<CallTimes> call_times(const Selection& selection) {
    std::map<FunctionId, CallTimes> by_function;
    const auto times_of = [&](const Sample& call) -> CallTimes& {
        const FunctionId function = selection.names.identity_of_frame(selection.profile().leaf(call.stack));
        return by_function.try_emplace(function, CallTimes{function}).first->second;
    };
    for (const Sample* call : selection.timed) {
        CallTimes& times = times_of(*call);
        const EventKind kind = selection.profile().events[call->event].kind;
        times.unpaired += kind == EventKind::unpaired ? call->count : 0;
        times.total += kind == EventKind::timed ? call->weight : kind == EventKind::recursion ? -call->weight : 0;
        if (kind != EventKind::timed) continue;
        times.samples.push_back(call);
        times.all.add(*call);
    }
    std::vector<CallTimes> listed;
    for (auto& [function, times] : by_function) {
        std::stable_sort(times.samples.begin(), times.samples.end(), is_quicker);
        listed.push_back(std::move(times));
    }
    std::stable_sort(listed.begin(), listed.end(),
                     [](const CallTimes& a, const CallTimes& b) { return a.total > b.total; });
    return listed;
}

bool has_nested_calls(const Selection& selection) {
    const Profile& profile = selection.profile();
    const auto function_of = [&](StackId stack) { return selection.names.identity_of_frame(profile.leaf(stack)); };
    std::vector<bool> is_timed(profile.functions.size());
    for (const Sample* call : selection.samples) is_timed[function_of(call->stack)] = true;
    std::vector<bool> holds_timed(profile.stacks.size());
    for (StackId id = 1; id < holds_timed.size(); ++id)
        holds_timed[id] = holds_timed[profile.stacks[id].caller] || is_timed[function_of(id)];
    return std::any_of(selection.timed.begin(), selection.timed.end(), [&](const Sample* call) {
        return holds_timed[profile.stacks[call->stack].caller] ||
               profile.events[call->event].kind == EventKind::recursion;
    });
}

}  // namespace kprof::analysis
