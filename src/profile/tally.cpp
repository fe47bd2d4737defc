#include "profile/tally.hpp"

namespace kprof {

u32& Tally::place_of(const Sample& sample) {
    if (sample.event != call_event) {
        if (sample.stack >= first_with_stack_.size()) first_with_stack_.resize(profile_.stacks.size());
        u32& first = first_with_stack_[sample.stack];
        if (first == 0) return first;
        const Sample& other = profile_.samples[first - 1];
        if (other.thread == sample.thread && other.event == sample.event && other.run == sample.run &&
            other.cpu == sample.cpu)
            return first;
    }
    const WordPair context{pack(sample.event, sample.run), sample.cpu};
    const u32 context_id = contexts_.try_emplace(context, static_cast<u32>(contexts_.size())).first->second;
    return others_[{pack(sample.stack, sample.thread), context_id}];
}

void Tally::add(const Sample& sample) {
    if (sample.event != call_event) {
        profile_.events[sample.event].samples += sample.count;
        profile_.events[sample.event].weight += sample.weight;
    }
    if (!detail_.window) return keep(sample);
    const auto [from, until] = *detail_.window;
    if (sample.event == call_event || profile_.events[sample.event].name != off_cpu_event_name) {
        if (sample.time >= from && sample.time < until) keep(sample);
        return;
    }
    // A wait is stamped with its start, and counts for as much of it as lies in the window.
    const auto nanoseconds = [](u64 time) { return static_cast<double>(time) * 1000; };
    Sample part = sample;
    part.time = std::max(sample.time, from);
    part.weight = std::min(nanoseconds(sample.time) + sample.weight, nanoseconds(until)) - nanoseconds(part.time);
    if (part.weight > 0) keep(part);
}

void Tally::keep(const Sample& sample) {
    std::vector<Sample>& kept = sample.event == call_event ? profile_.calls : profile_.samples;
    if (detail_.times) {
        kept.push_back(sample);
        return;
    }
    Sample coarse = sample;
    coarse.time = 0;
    if (!detail_.runs) coarse.run = 0;
    if (!detail_.cpus) coarse.cpu = no_cpu;
    if (!detail_.threads && profile_.threads[coarse.thread].tid != 0) coarse.thread = unknown_thread;
    u32& place = place_of(coarse);
    if (place == 0) {
        kept.push_back(coarse);
        place = static_cast<u32>(kept.size());
    } else {
        kept[place - 1].count += sample.count;
        kept[place - 1].weight += sample.weight;
    }
}

}  // namespace kprof
