#include "render/style.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace kprof::render {

std::string Style::paint(std::string_view text, Ink ink) const {
    constexpr std::array<int, 8> codes{0, 1, 2, 31, 32, 33, 35, 36};
    if (!colour || ink == Ink::plain || text.empty()) return std::string(text);
    return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<size_t>(ink)], text);
}

std::string Style::fit(std::string_view name, size_t used) const {
    return width == 0 ? printable(name) : clip(printable(name), std::max(width, used + 4) - used);
}

std::string Style::wrap(std::string_view sentence, Ink ink) const {
    const std::string clean = printable(sentence);
    std::string text;
    std::string line;
    for (const std::string_view word : split(clean, ' ')) {
        if (width != 0 && !line.empty() && display_width(line) + 1 + display_width(word) > width)
            text += paint(std::exchange(line, ""), ink) + '\n';
        line += line.empty() ? "" : " ";
        line += word;
    }
    return text + paint(line, ink) + '\n';
}

Ink ink_for_share(double percent) { return percent >= 5 ? Ink::red : percent >= 0.5 ? Ink::green : Ink::plain; }

Ink ink_for_space(Space space) {
    return space == Space::kernel ? Ink::yellow : space == Space::module ? Ink::magenta : Ink::plain;
}

std::string format_percent(double percent) { return fmt::format("{:.2f}%", percent); }

std::string format_weight(double weight, const std::string& unit) {
    if (unit == "nanoseconds") return format_duration(weight);
    if (unit == "bytes") return format_size(weight);
    const std::string number = format_count(std::abs(weight) >= 1000 ? std::round(weight) : weight);
    return unit == "count" || unit.empty() ? number : number + " " + printable(unit);
}

}  // namespace kprof::render
