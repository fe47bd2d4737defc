#include "render/page_stacks.hpp"

#include "base/unicode.hpp"
#include "render/page.hpp"

namespace kprof::render {

Json to_json(std::span<const PageFunction> functions) {
    Json listed = Json::array();
    for (const auto& [label, full_name, image, kind, code_kind] : functions)
        listed.push_back(Json::array(
            {printable(label), full_name == label ? "" : printable(full_name), printable(image), kind, code_kind}));
    return listed;
}

Json contexts_json() {
    Json listed = Json::array();
    for (size_t number = 0; number < context_names.size(); ++number) {
        const auto context = static_cast<Context>(number);
        const auto kind = analysis::kind_of_context(context);
        listed.push_back(Json::array(
            {context == Context::task ? Json() : Json(context_label(context)), kind ? Json(*kind) : Json()}));
    }
    return listed;
}

std::vector<bool> frames_in(std::span<const analysis::Selection> selections) {
    const Profile& profile = selections.front().profile();
    std::vector<bool> frames(profile.frames.size());
    frames[unknown_frame] = frames[cut_frame] = true;
    std::vector<bool> seen(profile.stacks.size());
    for (const analysis::Selection& selection : selections) {
        for (const Sample* sample : selection.samples) {
            for (StackId stack = sample->stack; !seen[stack]; stack = profile.stacks[stack].caller)
                seen[stack] = frames[profile.leaf(stack)] = true;
        }
    }
    return frames;
}

std::vector<u32> PageStacks::add(const analysis::Selection& selection, std::span<const u32> numbers) {
    const Profile& profile = selection.profile();
    std::vector<u32> added(profile.stacks.size());
    std::vector<u32> stacks;
    stacks.reserve(selection.samples.size());
    std::vector<StackId> missing;
    for (const Sample* sample : selection.samples) {
        StackId known = sample->stack;
        for (; known != empty_stack && added[known] == 0; known = profile.stacks[known].caller)
            missing.push_back(known);
        u32 stack = added[known];
        for (; !missing.empty(); missing.pop_back())
            added[missing.back()] = stack = stack_of(stack, numbers[profile.leaf(missing.back())]);
        stacks.push_back(stack != 0 ? stack : stack_of(0, numbers[unknown_frame]));
    }
    return stacks;
}

Json PageStacks::to_json(PageArchive& archive) const {
    // Most stacks directly follow their caller, so the distance packs far better than the number.
    std::vector<u32> column(nodes_.size());
    for (u32 stack = 0; stack < nodes_.size(); ++stack) column[stack] = stack - nodes_[stack].caller;
    const Json distances = archive.add(column);
    for (u32 stack = 0; stack < nodes_.size(); ++stack) column[stack] = nodes_[stack].frame;
    return {{"callerDistances", distances}, {"leaves", archive.add(column)}};
}

}  // namespace kprof::render
