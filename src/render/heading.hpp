#pragma once

#include <string>
#include <vector>

#include "analysis/selection.hpp"

namespace kprof::render {

/// What was selected, where it was spent and what is missing, a sentence to each.
std::vector<std::string> describe_selection(const analysis::Selection& selection);

}  // namespace kprof::render
