#include <fmt/core.h>

#include <map>

#include "base/error.hpp"
#include "render/escape.hpp"
#include "render/flame.hpp"
#include "render/heading.hpp"
#include "render/page.hpp"

namespace kprof::render {
namespace {

using analysis::Selection;

/// Only the functions in the selected stacks are named, so what a filter left out isn't in the page.
std::vector<u32> add_functions(PageStacks& stacks, const std::vector<Selection>& events) {
    constexpr u32 absent = ~u32{0};
    const analysis::FunctionNames& names = events.front().names;
    const Profile& profile = names.profile();
    std::vector<u32> numbers(profile.functions.size(), absent);
    const auto add = [&](FunctionId function) {
        const FunctionId identity = names.identity(function);
        const Image& image = names.image(identity);
        if (numbers[identity] == absent)
            numbers[identity] = stacks.add_function(names.label(identity), names.full(identity), image.name,
                                                    image.space, image.kind == ImageKind::python);
        numbers[function] = numbers[identity];
    };
    add(unknown_function);
    std::vector<bool> seen(profile.stacks.size());
    for (const Selection& selection : events) {
        for (const Sample* sample : selection.samples) {
            for (StackId stack = sample->stack; !seen[stack]; stack = profile.stacks[stack].caller) {
                seen[stack] = true;
                add(profile.frames[profile.leaf(stack)].function);
            }
        }
    }
    return numbers;
}

Json describe_event(const Selection& selection, const std::vector<u32>& stacks) {
    // By value: a thread that was sampled before it had a name is in the table twice.
    std::map<Thread, std::map<u32, analysis::Amount>> amounts;
    for (size_t i = 0; i < stacks.size(); ++i)
        amounts[selection.profile().threads[selection.samples[i]->thread]][stacks[i]].add(*selection.samples[i]);
    Json threads = Json::array();
    for (const auto& [thread, by_stack] : amounts) {
        Json costs = Json::array();
        for (const auto& [stack, amount] : by_stack) {
            costs.push_back(stack);
            costs.push_back(json_number(amount.weight));
            costs.push_back(json_number(amount.samples));
        }

        threads.push_back({{"name", thread.comm}, {"tid", thread.tid}, {"costs", std::move(costs)}});
    }
    return {{"name", selection.event().name}, {"unit", selection.event().unit}, {"threads", std::move(threads)}};
}

}  // namespace

std::string flame_html(const std::vector<Selection>& events, const std::vector<std::string>& warnings) {
    if (events.empty()) fail("the profile has no events to draw");
    const Profile& profile = events.front().profile();
    const std::string title = picture_title(profile);
    std::string heading = fmt::format("<h1>{}</h1>\n", escape_markup(title));
    PageStacks stacks;
    const std::vector<u32> functions = add_functions(stacks, events);
    Json described = Json::array();
    for (const Selection& selection : events) {
        heading += fmt::format("<div class=\"event\"{}>{}</div>\n", described.empty() ? "" : " hidden",
                               markup_list("facts", describe_selection(selection)));
        described.push_back(describe_event(selection, stacks.add_stacks(profile, selection.samples, functions)));
    }
    Json data = stacks.to_json();
    data["isDiff"] = false;
    data["events"] = std::move(described);
    return fill_page(title, heading + markup_list("warnings", warnings), data);
}

}  // namespace kprof::render
