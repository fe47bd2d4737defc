#include "profile/tally.hpp"

namespace kprof {

Tally::Tally(Profile& profile, const Detail& detail) : profile_(profile), detail_(detail) {
    profile.summed = !detail.times;
    profile.window = detail.window.value_or(Window());
}

u32& Tally::place_of(const Sample& sample) {
    if (sample.stack >= first_with_stack_.size()) first_with_stack_.resize(profile_.stacks.size());
    u32& first = first_with_stack_[sample.stack];
    if (first == 0) return first;
    const Sample& other = profile_.samples[first - 1];
    if (other.thread == sample.thread && other.event == sample.event && other.run == sample.run &&
        other.cpu == sample.cpu)
        return first;
    const WordPair context{pack(sample.event, sample.run), sample.cpu};
    const u32 context_id = contexts_.try_emplace(context, static_cast<u32>(contexts_.size())).first->second;
    return others_[{pack(sample.stack, sample.thread), context_id}];
}

void Tally::add(const Sample& sample) {
    Event& event = profile_.events[sample.event];
    event.samples += sample.count;
    event.weight += sample.weight;
    event.has_negative_weights = event.has_negative_weights || sample.weight < 0;
    if (!detail_.window) return keep(sample);
    if (const auto part = detail_.window->clip(sample, event)) keep(*part);
}

void Tally::keep(const Sample& sample) {
    std::vector<Sample>& kept = profile_.samples;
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
