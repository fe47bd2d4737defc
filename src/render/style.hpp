#pragma once

#include <string>
#include <string_view>
#include <vector>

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

/// Columns of text that line up. Any name can go in a cell.
class Columns {
public:
    enum class Align { left, right };
    struct Cell {
        Cell(std::string content, Ink colour = Ink::plain)
            : text(std::move(content)), ink(colour) {}  // NOLINT(google-explicit-constructor)
        std::string text;
        Ink ink;
    };

    explicit Columns(const Style& style) : style_(style) {}

    /// Without any titles there is no heading.
    void add_column(std::string title, Align align);
    void add_row(std::vector<Cell> cells);
    /// Finished lines, to go after the last row.
    void add_lines(const std::string& lines) { rows_.back().after += lines; }
    [[nodiscard]] std::string finish() const;

private:
    struct Line {
        std::vector<Cell> cells;
        std::string after;
    };

    [[nodiscard]] std::vector<size_t> widths() const;

    Style style_;
    std::vector<Align> aligns_;
    std::vector<Line> rows_{1};
};

}  // namespace kprof::render
