#include "render/columns.hpp"

#include <numeric>

#include "base/unicode.hpp"

namespace kprof::render {
namespace {

constexpr size_t gap = 2;
constexpr size_t narrowest_name = 6;

}  // namespace

void ColumnLayout::add_column(Align align) {
    aligns_.push_back(align);
    widths_.push_back(0);
}

void ColumnLayout::measure(std::span<const Cell> cells) {
    for (size_t i = 0; i < cells.size(); ++i) widths_[i] = std::max(widths_[i], display_width(cells[i].text));
}

void ColumnLayout::settle() {
    // Numbers and verdicts are never cut. Of the names, the last column's matter most, so it counts as half as wide.
    size_t total = std::accumulate(widths_.begin(), widths_.end(), gap * (widths_.size() - 1));
    for (; style_.width != 0 && total > style_.width; --total) {
        size_t widest = widths_.size();
        size_t most = 0;
        for (size_t i = 0; i < widths_.size(); ++i) {
            const size_t claim = i + 1 == widths_.size() ? widths_[i] / 2 : widths_[i];
            if (aligns_[i] != Align::left || widths_[i] <= narrowest_name || claim <= most) continue;
            widest = i;
            most = claim;
        }
        if (widest == widths_.size()) break;
        --widths_[widest];
    }
}

std::string ColumnLayout::line(std::span<const Cell> cells) const {
    std::string text;
    for (size_t i = 0; i < cells.size(); ++i) {
        const std::string content = clip(cells[i].text, widths_[i]);
        const size_t padding = widths_[i] - display_width(content);
        if (aligns_[i] == Align::right) text.append(padding, ' ');
        text += style_.paint(content, cells[i].ink);
        if (i + 1 < cells.size()) text.append(gap + (aligns_[i] == Align::right ? 0 : padding), ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    return text;
}

void Columns::add_column(std::string title, Align align) {
    layout_.add_column(align);
    rows_.front().cells.emplace_back(std::move(title), Ink::bold);
}

void Columns::add_row(std::vector<Cell> cells) {
    for (Cell& cell : cells) cell.text = printable(cell.text);
    rows_.push_back({std::move(cells), ""});
}

std::string Columns::finish() {
    for (const Line& row : rows_) layout_.measure(row.cells);
    layout_.settle();
    std::string text;
    for (const Line& row : rows_) {
        const std::string line = layout_.line(row.cells);
        if (!line.empty() || &row != rows_.data()) text += line + '\n';
        text += row.after;
    }
    return text;
}

}  // namespace kprof::render
