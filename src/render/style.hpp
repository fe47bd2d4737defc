#pragma once

#include <string>
#include <string_view>

#include "profile/profile.hpp"

namespace kprof::render {

enum class Ink { plain, bold, dim, red, green, yellow, magenta, cyan };

/// How text may look where it is going.
struct Style {
    bool colour = false;
    /// 0 where lines may be any length.
    size_t width = 0;

    /// `text` must be printable.
    [[nodiscard]] std::string paint(std::string_view text, Ink ink) const;
    /// Makes a name printable, and cuts it to what is left of a line after `used` columns.
    [[nodiscard]] std::string fit(std::string_view name, size_t used) const;
    /// Breaks a sentence into lines that fit.
    [[nodiscard]] std::string wrap(std::string_view sentence, Ink ink = Ink::plain) const;
};

Ink ink_for_share(double percent);
Ink ink_for_space(Space space);

std::string format_percent(double percent);
/// "1.11 s", "3.2 MB" or "1,234 cycles".
std::string format_weight(double weight, const std::string& unit);

}  // namespace kprof::render
