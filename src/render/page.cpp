#include "render/page.hpp"

#include <fmt/format.h>

#include "base/unicode.hpp"
#include "render/escape.hpp"

namespace kprof::render {

std::string PageSection::markup(std::string_view name) const {
    // As an id it is also the target of a link without scripts.
    const std::string id = name.empty() ? "" : fmt::format(" id=\"benchmark={}\"", escape_markup(name));
    return fmt::format(
        "<section{}>\n{}<div class=\"still\">\n{}</div>\n<script type=\"text/plain\">{}</script>\n</section>\n", id,
        heading, still, data);
}

std::string fill_page(std::string_view title, std::string_view heading, std::string_view sections) {
    std::string page;
    std::string_view rest = page_template;
    const auto fill = [&](std::string_view slot, std::string_view content) {
        const size_t start = rest.find(slot);
        page.append(rest.substr(0, start)).append(content);
        rest.remove_prefix(start + slot.size());
    };
    fill("{{title}}", escape_markup(title));
    fill("{{heading}}", heading);
    fill("{{sections}}", sections);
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

std::string context_label(Context context) { return fmt::format("[{}]", name_of(context)); }

std::string program_of(const Thread& thread) {
    return printable(!thread.application.empty() ? thread.application : !thread.comm.empty() ? thread.comm : "unnamed");
}

std::string_view frame_kind(std::string_view image, Space space, bool is_python) {
    if (is_python) return "python";
    return image == unknown_name && space == Space::user ? "unknown" : space_name(space);
}

}  // namespace kprof::render
