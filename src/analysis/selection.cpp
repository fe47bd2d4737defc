#include "analysis/selection.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "kernel/modules.hpp"

namespace kprof::analysis {
namespace {

bool image_matches(const std::string& glob, const Image& image) {
    if (glob == image.name) return true;
    if (glob == "[kernel.kallsyms]" || glob == "[kernel.vmlinux]") return image.name == kernel_image_name;
    if (image.space == Space::module && (glob.ends_with(']') || glob.ends_with(".ko")) &&
        kernel::module_image_name(glob) == image.name)
        return true;
    return glob_match(glob, image.name) || (contains(glob, "/") && glob_match(glob, image.path));
}

template <typename Item, typename Test>
bool passes(const std::vector<Item>& list, const Test& test) {
    return list.empty() || std::any_of(list.begin(), list.end(), test);
}

bool is_listed(const std::vector<u32>& list, u32 number) {
    return list.empty() || std::binary_search(list.begin(), list.end(), number);
}

/// Decides once for each thread and function.
class Sieve {
public:
    Sieve(const FunctionNames& names, const Filter& filter)
        : names_(names),
          filter_(filter),
          threads_(names.profile().threads.size()),
          functions_(names.profile().functions.size()) {}

    bool lets_through(const Sample& sample) {
        const Profile& profile = names_.profile();
        std::optional<bool>& by_thread = threads_[sample.thread];
        if (!by_thread) {
            const Thread& thread = profile.threads[sample.thread];
            by_thread = is_listed(filter_.pids, static_cast<u32>(thread.pid)) &&
                        is_listed(filter_.tids, static_cast<u32>(thread.tid)) &&
                        passes(filter_.comms, [&](const std::string& glob) { return glob_match(glob, thread.comm); });
        }
        if (!*by_thread || !is_listed(filter_.cpus, sample.cpu)) return false;
        if (filter_.images.empty() && filter_.symbols.empty()) return true;
        const FunctionId function = profile.frames[profile.leaf(sample.stack)].function;
        std::optional<bool>& by_function = functions_[function];
        if (!by_function) {
            by_function =
                passes(filter_.images,
                       [&](const std::string& glob) { return image_matches(glob, names_.image(function)); }) &&
                passes(filter_.symbols, [&](const std::string& glob) { return names_.matches(glob, function); });
        }
        return *by_function;
    }

private:
    const FunctionNames& names_;
    const Filter& filter_;
    std::vector<std::optional<bool>> threads_;
    std::vector<std::optional<bool>> functions_;
};

}  // namespace

bool Selection::has_stacks() const {
    return std::any_of(samples.begin(), samples.end(),
                       [this](const Sample* sample) { return profile().stacks[sample->stack].caller != empty_stack; });
}

Selection select(const FunctionNames& names, EventId event, const Filter& filter) {
    const Profile& profile = names.profile();
    const std::vector<bool> cut = profile.cut_stacks();
    Sieve sieve(names, filter);
    Selection selection{names, event};
    for (const Sample& sample : profile.samples) {
        if (sample.event != event || !sieve.lets_through(sample)) continue;
        selection.samples.push_back(&sample);
        selection.total.add(sample);
        selection.cut += cut[sample.stack] ? sample.count : 0;
    }
    for (const Sample& call : profile.calls) {
        if (sieve.lets_through(call)) selection.calls.push_back(&call);
    }
    return selection;
}

std::vector<std::string> unmatched_patterns(const FunctionNames& names, const Filter& filter) {
    const Profile& profile = names.profile();
    std::vector<std::string> notes;
    for (const std::string& glob : filter.comms) {
        std::vector<std::string> known;
        for (const Thread& thread : profile.threads) known.push_back(thread.comm);
        if (!passes(known, [&](const std::string& comm) { return glob_match(glob, comm); }))
            notes.push_back(fmt::format("no command matches '{}'{}", glob, suggest(glob, known)));
    }
    for (const std::string& glob : filter.images) {
        std::vector<std::string> known;
        for (const Image& image : profile.images) known.push_back(image.name);
        if (!passes(profile.images, [&](const Image& image) { return image_matches(glob, image); }))
            notes.push_back(fmt::format("no image matches '{}'{}", glob, suggest(glob, known)));
    }
    for (const std::string& glob : filter.symbols) {
        FunctionId id = 0;
        while (id < profile.functions.size() && !names.matches(glob, id)) ++id;
        if (id == profile.functions.size())
            notes.push_back(fmt::format("no symbol matches '{}'{}", glob, names.suggest_for(glob)));
    }
    const auto note_unknown = [&](const std::vector<u32>& wanted, std::string_view option, const auto& is_known) {
        if (!wanted.empty() && !profile.samples.empty() &&
            std::none_of(profile.samples.begin(), profile.samples.end(), is_known))
            notes.push_back(fmt::format("the samples don't say which {0} they are of, so --{0} selects none", option));
    };
    note_unknown(filter.cpus, "cpu", [](const Sample& sample) { return sample.cpu != no_cpu; });
    note_unknown(filter.pids, "pid", [&](const Sample& sample) { return profile.threads[sample.thread].pid >= 0; });
    note_unknown(filter.tids, "tid", [&](const Sample& sample) { return profile.threads[sample.thread].tid >= 0; });
    if (!filter.cpus.empty() && !profile.calls.empty())
        notes.emplace_back("calls aren't counted by CPU, so --cpu leaves them out");
    return notes;
}

EventId choose_event(const Profile& profile, const std::string& name) {
    const std::vector<Event>& events = profile.events;
    if (events.empty()) fail("the profile has no events");
    const auto first = [&events](const auto& test) {
        return static_cast<EventId>(std::find_if(events.begin(), events.end(), test) - events.begin());
    };
    const bool any = name.empty();
    for (const EventId id : {first([&](const Event& event) { return any ? event.preferred : event.name == name; }),
                             first([&](const Event& event) {
                                 return (any || event.name.starts_with(name + ":")) && event.samples > 0;
                             })}) {
        if (id < events.size()) return id;
    }
    if (any) return 0;
    std::vector<std::string> known;
    known.reserve(events.size());
    for (const Event& event : events) known.push_back(event.name);
    fail("the profile has no event '{}'; it has {}", name, join(known, ", "));
}

}  // namespace kprof::analysis
