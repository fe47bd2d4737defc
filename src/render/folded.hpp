#pragma once

#include <string>

#include "analysis/selection.hpp"

namespace kprof::render {

enum class Count { weight, samples };

/// One line for each distinct stack, sorted. A profile without commands has none at the start of its lines.
std::string folded(const analysis::Selection& selection, Count count);

}  // namespace kprof::render
