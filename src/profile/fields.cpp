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

std::vector<std::string> field_names(const Profile& profile) {
    std::set<std::string_view> names;
    for (const std::string& set : profile.field_sets) {
        for (const std::string_view field : split(set, '\0')) names.insert(field.substr(0, field.find('=')));
    }
    return {names.begin(), names.end()};
}

}  // namespace kprof
