#pragma once

#include <string>
#include <vector>

#include "analysis/selection.hpp"
#include "render/page_sources.hpp"

namespace kprof::render {

/// A page that needs nothing beside it. There is one selection for each event, and the first is shown first. Their
/// samples should have their times and their waits' causes. `sources` may be null.
std::string flame_html(const std::vector<analysis::Selection>& events, const PageSources* sources,
                       const std::vector<std::string>& warnings);

/// A picture without script, for a README or a ticket.
std::string flame_svg(const analysis::Selection& selection, const std::vector<std::string>& warnings);

}  // namespace kprof::render
