#include "render/page.hpp"

#include <fmt/core.h>

#include "base/unicode.hpp"
#include "render/escape.hpp"

namespace kprof::render {
namespace {

/// Without a "<", nothing in a name can end the element that holds the data.
std::string inert_json(const Json& data) {
    std::string text;
    for (const char c : dump(data, -1)) {
        if (c == '<') {
            text += "\\u003c";
        } else {
            text += c;
        }
    }
    return text;
}

}  // namespace

std::string fill_page(std::string_view title, std::string_view heading, const Json& data) {
    std::string page;
    std::string_view rest = page_template;
    const auto fill = [&](std::string_view slot, std::string_view content) {
        const size_t start = rest.find(slot);
        page.append(rest.substr(0, start)).append(content);
        rest.remove_prefix(start + slot.size());
    };
    fill("{{title}}", escape_markup(title));
    fill("{{heading}}", heading);
    fill("{{data}}", inert_json(data));
    return page.append(rest);
}

std::string markup_list(std::string_view css_class, const std::vector<std::string>& sentences) {
    std::string items;
    for (const std::string& sentence : sentences) items += fmt::format("<li>{}</li>", escape_markup(sentence));
    return items.empty() ? "" : fmt::format("<ul class=\"{}\">{}</ul>\n", css_class, items);
}

std::string picture_title(const Profile& profile) {
    constexpr size_t longest = 100;
    const std::string command = profile.origins.size() == 1 ? profile.origins.front().fact("command") : "";
    return command.empty() ? "Flame graph" : clip(printable(command), longest);
}

std::string_view frame_kind(std::string_view image, Space space, bool is_python) {
    if (is_python) return "python";
    return image == unknown_name && space == Space::user ? "unknown" : space_name(space);
}

u32 PageStacks::add_function(const std::string& label, const std::string& full_name, const std::string& image,
                             Space space, bool is_python) {
    functions_.push_back(Json::array({printable(label), full_name == label ? "" : printable(full_name),
                                      printable(image), frame_kind(image, space, is_python)}));
    return static_cast<u32>(functions_.size() - 1);
}

std::vector<u32> PageStacks::add_stacks(const Profile& profile, std::span<const Sample* const> samples,
                                        std::span<const u32> functions) {
    std::vector<u32> added(profile.stacks.size());
    std::vector<u32> numbers;
    std::vector<StackId> missing;
    for (const Sample* sample : samples) {
        StackId known = sample->stack;
        for (; known != empty_stack && added[known] == 0; known = profile.stacks[known].caller)
            missing.push_back(known);
        u32 stack = added[known];
        for (; !missing.empty(); missing.pop_back()) {
            added[missing.back()] = stack =
                stack_of(stack, functions[profile.frames[profile.leaf(missing.back())].function]);
        }
        numbers.push_back(stack != 0 ? stack : stack_of(0, functions[unknown_function]));
    }
    return numbers;
}

u32 PageStacks::stack_of(u32 caller, u32 function) {
    const auto [entry, is_new] = known_.try_emplace(pack(caller, function), static_cast<u32>(callers_.size()));
    if (is_new) {
        callers_.push_back(caller);
        leaves_.push_back(function);
    }
    return entry->second;
}

Json PageStacks::to_json() const {
    // Most stacks directly follow their caller, so the distance is far shorter to write than the number.
    std::vector<u32> distances;
    for (u32 stack = 0; stack < callers_.size(); ++stack) distances.push_back(stack - callers_[stack]);
    return {{"functions", functions_}, {"callerDistances", distances}, {"leaves", leaves_}};
}

}  // namespace kprof::render
