#pragma once

#include "count/counts.hpp"
#include "render/style.hpp"

namespace kprof::count {

std::string counts_text(const Counts& counts, const render::Style& style);
std::string counts_json(const Counts& counts);

}  // namespace kprof::count
