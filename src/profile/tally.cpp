#include "profile/tally.hpp"

#include "base/error.hpp"
#include "base/hash_map.hpp"
#include "base/text.hpp"
#include "profile/fields.hpp"

namespace kprof {

Tally::Tally(Profile& profile, const Detail& detail)
    : profile_(profile), detail_(detail), others_(0, Hash{&profile.samples}, Alike{&profile.samples}) {
    profile.summed = !detail.times;
    profile.window = detail.window.value_or(Window());
}

size_t Tally::Hash::operator()(u32 position) const {
    const Sample& sample = (*samples)[position];
    return MixedHash()(
        {pack(sample.stack, sample.thread), mix(pack(sample.event, sample.run)) + pack(sample.fields, sample.cpu)});
}

bool Tally::Alike::operator()(u32 position, u32 other) const {
    const Sample& a = (*samples)[position];
    const Sample& b = (*samples)[other];
    return a.stack == b.stack && a.thread == b.thread && a.event == b.event && a.run == b.run && a.cpu == b.cpu &&
           a.fields == b.fields;
}

u32 Tally::first_like_last() {
    constexpr u32 none = UINT32_MAX;
    const auto last = static_cast<u32>(profile_.samples.size() - 1);
    const StackId stack = profile_.samples[last].stack;
    if (stack >= first_with_stack_.size()) first_with_stack_.resize(profile_.stacks.size(), none);
    u32& first = first_with_stack_[stack];
    if (first == none) first = last;
    return Alike{&profile_.samples}(first, last) ? first : *others_.insert(last).first;
}

Sample Tally::weighed_by_field(Sample sample) {
    Event& event = profile_.events[sample.event];
    const auto text = find_field(profile_.field_sets[sample.fields], detail_.weight);
    if (!text) {
        if (weighed_events_.contains(sample.event)) sample.weight = 0;
        return sample;
    }
    const auto value = text->starts_with("0x") ? std::nullopt : parse_real(*text);
    if (!value) throw UnfitWeight(fmt::format("--weight needs a number, but {} can be '{}'", detail_.weight, *text));
    if (weighed_events_.insert(sample.event).second) {
        if (event.unit != "count")
            throw UnfitWeight(fmt::format("{} is weighted by {} already; leave out --weight", event.name, event.unit));
        event.unit = unit_of_field(detail_.weight);
        event.preferred = true;
    }
    // A sample that stands for several events is taken to be typical of them.
    sample.weight *= *value;
    return sample;
}

void Tally::add_stand_ins() {
    // Only their ids tell virtual machines apart.
    for (; images_seen_ < profile_.images.size(); ++images_seen_)
        detail_.thread_ids |= profile_.images[images_seen_].kind == ImageKind::guest;
    for (auto id = static_cast<ThreadId>(stand_ins_.size()); id < profile_.threads.size(); ++id) {
        const Thread& thread = profile_.threads[id];
        const Thread names{0, std::min(thread.tid, 1), thread.comm, thread.application};
        stand_ins_.push_back(first_namesakes_.try_emplace(names, id).first->second);
    }
}

ThreadId Tally::stand_in_for(ThreadId thread) {
    if (thread >= stand_ins_.size() || images_seen_ != profile_.images.size()) add_stand_ins();
    return detail_.thread_ids ? thread : stand_ins_[thread];
}

void Tally::add(const Sample& sample) { add_as_it_is(detail_.weight.empty() ? sample : weighed_by_field(sample)); }

void Tally::add_as_it_is(const Sample& sample) {
    Event& event = profile_.events[sample.event];
    event.add(sample);
    if (!detail_.window) {
        keep(sample);
    } else if (const auto part = detail_.window->clip(sample, event)) {
        keep(*part);
    }
}

u32 Tally::keep(const Sample& sample) {
    std::vector<Sample>& kept = profile_.samples;
    // Room that is never used costs nothing, while each move to a larger place costs page faults.
    if (kept.size() == 1024) kept.reserve(size_t{1} << 17);
    Sample& coarse = kept.emplace_back(sample);
    if (detail_.times || (detail_.calls && profile_.events[sample.event].kind == EventKind::timed))
        return static_cast<u32>(kept.size() - 1);
    coarse.time = 0;
    if (!detail_.runs) coarse.run = 0;
    if (!detail_.fields) coarse.fields = 0;
    if (!detail_.cpus) coarse.cpu = no_cpu;
    if (!detail_.threads && profile_.threads[coarse.thread].tid != 0) coarse.thread = unknown_thread;
    if (!detail_.thread_ids) coarse.thread = stand_in_for(coarse.thread);
    const u32 position = first_like_last();
    Sample& first = kept[position];
    if (&first == &coarse) return position;
    first.count += coarse.count;
    first.weight += coarse.weight;
    kept.pop_back();
    return position;
}

}  // namespace kprof
