#pragma once

#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace kprof {

/// Valid UTF-8 on one line: a control character becomes a space, and a stray byte U+FFFD.
std::string printable(std::string_view text);
/// Terminal columns of printable text.
size_t display_width(std::string_view text);
/// Printable text cut to `width` columns, ending in an ellipsis if it was longer.
std::string clip(std::string_view text, size_t width);

/// Of printable text.
std::u32string code_points(std::string_view text);
std::string to_utf8(char32_t code);

bool has_utf16_mark(Bytes file);
/// A text file with "\n" or "\r\n" line ends and no byte-order mark. It is taken to be UTF-8 unless that mark says
/// UTF-16, and throws if that is damaged. The result points into `file` or `storage`.
std::string_view decode_text(Bytes file, std::string& storage);

}  // namespace kprof
