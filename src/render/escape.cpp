#include "render/escape.hpp"

#include <fmt/format.h>

#include <cctype>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace kprof::render {
namespace {

std::string entity_for(char c) {
    switch (c) {
        case '&':
            return "&amp;";
        case '<':
            return "&lt;";
        case '>':
            return "&gt;";
        case '"':
            return "&quot;";
        default:
            return fmt::format("&#{};", static_cast<int>(c));
    }
}

}  // namespace

std::string escape_markup(std::string_view text) {
    std::string escaped;
    for (const char c : printable(text)) escaped += contains("&<>\"'", {&c, 1}) ? entity_for(c) : std::string(1, c);
    return escaped;
}

std::string escape_markdown(std::string_view text) {
    const std::string clean = printable(text);
    const auto is_word = [&clean](size_t at) {
        return at < clean.size() && std::isalnum(static_cast<unsigned char>(clean[at])) != 0;
    };
    std::string escaped;
    for (size_t i = 0; i < clean.size(); ++i) {
        const std::string_view c(&clean[i], 1);
        // Within a word an underscore is plain, and most names have one.
        const bool special = contains("\\`*[]|~$#", c) || (c == "_" && !(is_word(i - 1) && is_word(i + 1))) ||
                             clean.substr(i, 3) == "://";
        escaped += contains("&<>@", c) ? entity_for(clean[i]) : (special ? "\\" : "") + std::string(c);
    }
    return escaped;
}

}  // namespace kprof::render
