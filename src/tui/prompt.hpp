#pragma once

#include <functional>
#include <string>

#include "base/unicode.hpp"
#include "tui/keys.hpp"

namespace kprof::tui {

/// A line that is being typed.
struct Prompt {
    using Action = std::function<void(const std::string&)>;

    std::string label;
    std::string text;
    Action accept;
    Action change = [](const std::string& /*text*/) {};
    std::function<void()> cancel = [] {};
    /// It is about the very samples on the screen, so a live one stands still.
    bool holds_picture = false;

    /// Returns false for a key that is no part of the text.
    bool edit(const Key& key) {
        constexpr char32_t erase_line = 'u' & 0x1f;
        std::u32string codes = code_points(text);
        if (key.is_text()) {
            codes += key.code;
        } else if (key.code == erase_line || (key.code == Key::backspace && !codes.empty())) {
            codes.resize(key.code == erase_line ? 0 : codes.size() - 1);
        } else {
            return false;
        }
        text.clear();
        for (const char32_t code : codes) text += to_utf8(code);
        return true;
    }
};

}  // namespace kprof::tui
