#pragma once

#include <span>
#include <string>
#include <vector>

#include "render/style.hpp"

namespace kprof::render {

/// Lines cells up in columns, once it has measured them all. Their text must be printable.
class ColumnLayout {
public:
    /// Only `left` is ever cut.
    enum class Align { left, left_whole, right };
    struct Cell {
        Cell(std::string content, Ink colour = Ink::plain)
            : text(std::move(content)), ink(colour) {}  // NOLINT(google-explicit-constructor)
        std::string text;
        Ink ink;
    };

    explicit ColumnLayout(const Style& style) : style_(style) {}

    void add_column(Align align);
    void measure(std::span<const Cell> cells);
    /// Narrows the names until a line fits.
    void settle();
    /// Without its end.
    [[nodiscard]] std::string line(std::span<const Cell> cells) const;

private:
    Style style_;
    std::vector<Align> aligns_;
    std::vector<size_t> widths_;
};

/// A small table that is held whole. Any name can go in a cell.
class Columns {
public:
    using Align = ColumnLayout::Align;
    using Cell = ColumnLayout::Cell;

    explicit Columns(const Style& style) : layout_(style) {}

    /// Without any titles there is no heading.
    void add_column(std::string title, Align align);
    void add_row(std::vector<Cell> cells);
    /// Finished lines, to go after the last row.
    void add_lines(const std::string& lines) { rows_.back().after += lines; }
    [[nodiscard]] std::string finish();

private:
    struct Line {
        std::vector<Cell> cells;
        std::string after;
    };

    ColumnLayout layout_;
    std::vector<Line> rows_{1};
};

}  // namespace kprof::render
