#pragma once

#include <string>
#include <string_view>

namespace kprof::render {

/// For the content and the attributes of XML, SVG and HTML.
std::string escape_markup(std::string_view text);

/// For running text and table cells: nothing in it can become a link, a tag, a mention or emphasis.
std::string escape_markdown(std::string_view text);

}  // namespace kprof::render
