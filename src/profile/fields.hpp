#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.hpp"

/// The fields of one sample of a tracepoint are one text, in which each is NAME=VALUE and a zero byte.
namespace kprof {

void append_field(std::string& set, std::string_view name, std::string_view value);
std::optional<std::string_view> find_field(std::string_view set, std::string_view name);
/// Of an event that is weighted by it. The unit "count" means that events are counted.
inline std::string unit_of_field(const std::string& name) { return name == "count" ? "field:count" : name; }
/// Gives each object that has only a number a suffix, since that number is another's in another recording.
std::string with_objects_marked(std::string_view set, std::string_view suffix);
/// Those of all the profile's samples, sorted.
std::vector<std::string> field_names(const Profile& profile);
/// The end of a message about a missing field, if a tracepoint that never fired may be the one that has it.
std::string mention_of_silent_tracepoints(const Profile& profile);

}  // namespace kprof
