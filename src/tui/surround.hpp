#pragma once

#include "tui/pane.hpp"
#include "tui/strip.hpp"

namespace kprof::tui {

/// All that is on the screen around the pane.
struct Surround {
    static constexpr size_t tabs_row = 0;
    static constexpr size_t strip_row = 4;

    std::vector<View> views;
    View view = View::functions;
    /// Of a live recording.
    Phrase state;
    std::vector<std::string> whereabouts;
    std::vector<Phrase> heading;
    const Chart* chart = nullptr;
    std::optional<Window> window;
    std::vector<std::string> warnings;

    static bool fits(const Terminal& terminal) { return terminal.rows() >= 12 && terminal.columns() >= 50; }

    [[nodiscard]] Area area_on(const Terminal& terminal) const;
    [[nodiscard]] std::optional<View> tab_at(size_t column) const;
    void draw(Terminal& terminal) const;
};

/// The last row. Where there is room, it ends with the keys that lead everywhere else.
void draw_footer(Terminal& terminal, const Phrase& phrase, bool with_keys);

}  // namespace kprof::tui
