#pragma once

#include <cstddef>

namespace kprof::tui {

/// What the user did.
struct Key {
    /// These lie beyond the characters.
    enum Code : char32_t {
        up = 0x110000,
        down,
        left,
        right,
        page_up,
        page_down,
        home,
        end,
        enter,
        backspace,
        tab,
        back_tab,
        escape,
        press,
        release,
        wheel_up,
        wheel_down,
        /// The terminal has a new size, or has been given back.
        redraw,
        hangup,
    };

    char32_t code = 0;
    /// Of the mouse.
    size_t row = 0;
    size_t column = 0;

    [[nodiscard]] bool is_text() const { return code >= ' ' && code < up; }
    /// With the letters of vi and less as the keys that they stand for.
    [[nodiscard]] char32_t motion() const;
};

}  // namespace kprof::tui
