#pragma once

#include "base/output_stream.hpp"
#include "render/style.hpp"
#include "views/view.hpp"

namespace kprof::render {

/// A line of blocks for each track, above a ruler in seconds. One that is too long goes on in further bands.
void chart_text(OutputStream& out, const views::Chart& chart, const Style& style);

}  // namespace kprof::render
