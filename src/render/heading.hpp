#pragma once

#include <string>
#include <vector>

#include "analysis/selection.hpp"

namespace kprof::render {

/// How the selection differs from the whole profile; nothing if it doesn't.
std::vector<std::string> describe_narrowing(const analysis::Selection& selection);

/// What was selected, where it was spent and what is missing, a sentence to each.
std::vector<std::string> describe_selection(const analysis::Selection& selection);

}  // namespace kprof::render
