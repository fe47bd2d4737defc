#pragma once

#include "tui/scene.hpp"

namespace kprof::tui {

/// Takes the step that the key stands for, if it is one that changes the query or opens a topic, and returns whether
/// it was. Throws if the step can't be taken from here.
bool narrow(Place& place, char32_t key, const std::optional<Topic>& topic, const Scene& scene);

/// For a step that goes by a function's name: a remark if that takes in other functions too, and else "".
std::string remark_on_namesakes(char32_t key, const std::optional<Topic>& topic, const Scene& scene);

/// The query in a few words for each of its parts.
std::vector<std::string> describe_query(const analysis::Query& query, const analysis::Selection& selection);

}  // namespace kprof::tui
