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

/// A text file as UTF-8 with "\n" or "\r\n" line ends, whether it was saved with a byte-order mark, as UTF-16 or with
/// bare carriage returns. The result points into `file` or `storage`.
std::string_view decode_text(Bytes file, std::string& storage);

}  // namespace kprof
