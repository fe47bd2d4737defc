#include "analysis/selection.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kprof::analysis {

Diagnostics Selection::doubts_of_context() const {
    double doubtful = 0;
    double all = 0;
    for (const Sample* sample : samples) {
        const auto [caller, leaf] = profile().stacks[sample->stack];
        const Image& image = profile().image_of(leaf);
        const bool is_alone = caller == empty_stack || profile().is_cut(profile().leaf(caller));
        const bool is_nameless =
            profile().function_of(leaf).name.empty() && profile().function_of(profile().leaf(caller)).name.empty();
        all += sample->count;
        if (image.space != Space::user && image.kind != ImageKind::guest && (is_alone || is_nameless))
            doubtful += sample->count;
    }
    Diagnostics doubts;
    if (doubtful > 0 && doubtful >= all / 100)
        doubts.add(
            fmt::format("{:.0f}% of the samples are in the kernel without callers or without names, so an interrupt "
                        "among them counts as task or idle",
                        100 * doubtful / all));
    if (!calls.empty() || profile().has_unpaired_calls())
        doubts.add("calls that are only counted have no stack, so those in an interrupt count as task or idle");
    return doubts;
}

bool Selection::has_stacks() const {
    return std::any_of(samples.begin(), samples.end(),
                       [this](const Sample* sample) { return profile().stacks[sample->stack].caller != empty_stack; });
}

void Selection::keep_positive() {
    if (negative == 0) return;
    std::erase_if(samples, [](const Sample* sample) { return sample->weight < 0; });
    total = {};
    for (const Sample* sample : samples) total.add(*sample);
    warnings.add(fmt::format("the negative values of {} are left out, since this format has none", event().name),
                 "`kprof report` shows them");
    negative = 0;
}

Diagnostics Selection::omissions() const {
    Diagnostics said;
    if (is_partial() && !samples.empty()) {
        const double percent = percent_of_event(total);
        said.add(fmt::format("this trace is a selection: {:.{}f}% of the {} that was recorded", percent,
                             percent < 0.1 ? 3 : 1, event().name));
    }
    std::vector<std::string> options{stack_options, sample_options,
                                     window != Window() ? "--time " + spell(window) : ""};
    std::erase(options, "");
    if (!options.empty()) said.add("this trace was exported with " + join(options, " "));
    return said;
}

EventId choose_event(const Profile& profile, const std::string& name) {
    const std::vector<Event>& events = profile.events;
    const auto first = [&events](const auto& test) {
        const auto passes = [&test](const Event& event) { return event.is_cost() && test(event); };
        return static_cast<EventId>(std::find_if(events.begin(), events.end(), passes) - events.begin());
    };
    const bool any = name.empty();
    for (const EventId id :
         {first([&](const Event& event) { return any ? event.preferred : event.name == name; }),
          first([&](const Event& event) { return any && event.samples > 0 && event.kind != EventKind::unknown; }),
          first([&](const Event& event) { return (any || event.name.starts_with(name + ":")) && event.samples > 0; }),
          first([&](const Event& /*event*/) { return any; })}) {
        if (id < events.size()) return id;
    }
    std::vector<std::string> known;
    for (const Event& event : events) {
        if (event.is_cost()) known.push_back(event.name);
    }
    if (known.empty()) fail("the profile has no events");
    const std::string advice = name == wall_event || name == runnable_event ? "; `kprof record --wall` records it"
                               : name == "off-cpu"                          ? "; `kprof record --off-cpu` records it"
                               : name == Event::timed_calls().name          ? "; `kprof record --time-calls` records it"
                                                                            : "";
    fail("the profile has no event '{}'; it has {}{}", name, join(known, ", "), advice);
}

}  // namespace kprof::analysis
