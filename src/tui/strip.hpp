#pragma once

#include "tui/source.hpp"

namespace kprof::tui {

/// The timeline on one row, between the times of its ends.
struct Strip {
    static constexpr size_t label_width = 9;

    static size_t columns_on(size_t screen) { return screen - 2 * label_width; }

    const Chart& chart;

    /// The first and the last column that the window has a part of.
    [[nodiscard]] std::pair<size_t, size_t> columns_of(const std::optional<Window>& window) const;
    [[nodiscard]] Window window_of(size_t first, size_t last) const;
    /// The nearest to that column of the screen.
    [[nodiscard]] size_t column_at(size_t screen_column) const;

    void draw(Terminal& terminal, size_t row, const std::optional<Window>& window) const;
};

/// The keys and the mouse while a range is being chosen.
class RangePicker {
public:
    /// By the keys, or by dragging from a column.
    explicit RangePicker(std::optional<size_t> anchor = std::nullopt) : anchor_(anchor) {}

    /// Returns false once the range is settled.
    bool handle(const Key& key, const Strip& strip, Place& place);
    [[nodiscard]] std::string hints() const;

private:
    std::optional<size_t> anchor_;
    bool holds_end_ = false;
};

}  // namespace kprof::tui
