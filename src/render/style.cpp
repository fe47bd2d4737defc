#include "render/style.hpp"

#include <fmt/core.h>

#include <array>
#include <numeric>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace kprof::render {
namespace {

constexpr size_t gap = 2;
constexpr size_t narrowest_name = 12;

}  // namespace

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

void Columns::add_column(std::string title, Align align) {
    aligns_.push_back(align);
    rows_.front().cells.emplace_back(std::move(title), Ink::bold);
}

void Columns::add_row(std::vector<Cell> cells) {
    for (Cell& cell : cells) cell.text = printable(cell.text);
    rows_.push_back({std::move(cells), ""});
}

std::vector<size_t> Columns::widths() const {
    std::vector<size_t> widths(aligns_.size());
    for (const Line& row : rows_) {
        for (size_t i = 0; i < row.cells.size(); ++i) widths[i] = std::max(widths[i], display_width(row.cells[i].text));
    }
    // Numbers are never cut. Of the names, the last column's matter most, so it counts as half as wide.
    size_t total = std::accumulate(widths.begin(), widths.end(), gap * (widths.size() - 1));
    for (; style_.width != 0 && total > style_.width; --total) {
        size_t widest = widths.size();
        size_t most = 0;
        for (size_t i = 0; i < widths.size(); ++i) {
            const size_t claim = i + 1 == widths.size() ? widths[i] / 2 : widths[i];
            if (aligns_[i] == Align::right || widths[i] <= narrowest_name / 2 || claim <= most) continue;
            widest = i;
            most = claim;
        }
        if (widest == widths.size()) break;
        --widths[widest];
    }
    return widths;
}

std::string Columns::finish() const {
    const std::vector<size_t> sizes = widths();
    std::string text;
    for (const Line& row : rows_) {
        std::string line;
        for (size_t i = 0; i < row.cells.size(); ++i) {
            const std::string content = clip(row.cells[i].text, sizes[i]);
            const size_t padding = sizes[i] - display_width(content);
            if (aligns_[i] == Align::right) line.append(padding, ' ');
            line += style_.paint(content, row.cells[i].ink);
            if (i + 1 < row.cells.size()) line.append(gap + (aligns_[i] == Align::left ? padding : 0), ' ');
        }
        line.erase(line.find_last_not_of(' ') + 1);
        if (!line.empty() || &row != rows_.data()) text += line + '\n';
        text += row.after;
    }
    return text;
}

}  // namespace kprof::render
