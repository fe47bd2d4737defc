#include "profile/fields.hpp"

#include <set>

#include "base/text.hpp"

namespace kprof {

void append_field(std::string& set, std::string_view name, std::string_view value) {
    set.append(name).append("=").append(value).push_back('\0');
}

std::optional<std::string_view> find_field(std::string_view set, std::string_view name) {
    for (const std::string_view field : split(set, '\0')) {
        if (field.starts_with(name) && field.substr(name.size()).starts_with('=')) return field.substr(name.size() + 1);
    }
    return std::nullopt;
}

std::string with_objects_marked(std::string_view set, std::string_view suffix) {
    std::string marked;
    for (const std::string_view field : split(set, '\0')) {
        const std::string_view value = field.substr(field.find('=') + 1);
        const bool is_object =
            value.starts_with('#') && value.find_first_not_of("0123456789.", 1) == std::string_view::npos;
        marked.append(field).append(is_object ? suffix : "").push_back('\0');
    }
    return marked;
}

std::vector<std::string> field_names(const Profile& profile) {
    std::set<std::string_view> names;
    for (const std::string& set : profile.field_sets) {
        for (const std::string_view field : split(set, '\0')) names.insert(field.substr(0, field.find('=')));
    }
    return {names.begin(), names.end()};
}

std::string mention_of_silent_tracepoints(const Profile& profile) {
    std::vector<std::string> silent;
    for (const Event& event : profile.events) {
        if (event.samples == 0 && event.unit == "count" && event.name.find(':') != std::string::npos)
            silent.push_back(event.name);
    }
    return silent.empty() ? "" : "; no fields are known of " + join(silent, ", ") + ", which had no samples";
}

}  // namespace kprof
