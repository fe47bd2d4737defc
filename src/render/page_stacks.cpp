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

u32 PageStacks::stack_of(u32 caller, u32 leaf) {
    const auto [entry, is_new] = known_.try_emplace(pack(caller, leaf), static_cast<u32>(callers_.size()));
    if (is_new) {
        callers_.push_back(caller);
        leaves_.push_back(leaf);
    }
    return entry->second;
}

Json PageStacks::to_json(PageArchive& archive) const {
    // Most stacks directly follow their caller, so the distance packs far better than the number.
    std::vector<u32> distances;
    distances.reserve(callers_.size());
    for (u32 stack = 0; stack < callers_.size(); ++stack) distances.push_back(stack - callers_[stack]);
    return {{"callerDistances", archive.add(distances)}, {"leaves", archive.add(leaves_)}};
}

}  // namespace kprof::render
