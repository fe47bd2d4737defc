#include <fmt/format.h>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/chart.hpp"
#include "render/columns.hpp"
#include "render/heading.hpp"
#include "render/view.hpp"

namespace kprof::render {
namespace {

using views::Children;
using views::Column;
using views::Row;
using Shape = Children::Shape;

Columns::Cell text_cell(const views::Cell& cell, const Column& column) {
    if (const auto* label = std::get_if<views::Label>(&cell))
        return {printable(label->text), ink_for_space(label->space)};
    if (const auto* flag = std::get_if<bool>(&cell)) return {*flag ? "yes" : "no"};
    const auto* number = std::get_if<double>(&cell);
    if (number == nullptr) return {""};
    if (column.type == Column::Type::share) return {format_percent(*number), ink_for_share(*number)};
    if (column.type == Column::Type::percent) return format_percent(*number);
    if (column.type == Column::Type::duration) return format_duration(*number);
    if (column.type == Column::Type::count) return format_count(*number);
    return column.decimals ? fmt::format("{:.{}f}", *number, *column.decimals) : format_number(*number);
}

/// A chain of single branches stays in one column; only a fork is indented.
class BranchDrawing {
public:
    BranchDrawing(OutputStream& out, const Children& list, const Style& style)
        : out_(out), list_(list), style_(style) {}

    [[nodiscard]] bool is_empty() const { return !previous_depth_; }

    void draw(const Row& row) {
        const bool continues = previous_depth_ && *previous_depth_ + 1 == row.depth && row.is_last;
        margin_ends_.resize(row.depth + 1);
        margin_.resize(margin_ends_.back());
        const std::string lines = "         " + margin_ + (continues ? "" : row.is_last ? "└─ " : "├─ ");
        margin_ += continues ? "" : row.is_last ? "   " : "│  ";
        margin_ends_.push_back(margin_.size());

        const Columns::Cell figure = text_cell(row.cells.front(), list_.columns.front());
        const Columns::Cell name = text_cell(row.cells.back(), list_.columns.back());
        const bool repeats = continues && figure.text == previous_figure_;
        const std::string shown =
            fmt::format("{:>{}}", repeats ? "" : figure.text, std::max<size_t>(figure.text.size(), 7));
        out_ << style_.paint(lines, Ink::dim) << style_.paint(shown, figure.ink) << "  "
             << style_.paint(style_.fit(name.text, display_width(lines) + shown.size() + 2), name.ink) << "\n";
        previous_depth_ = row.depth;
        previous_figure_ = figure.text;
    }

private:
    OutputStream& out_;
    const Children& list_;
    const Style& style_;
    std::string margin_;
    /// How much of the margin a row at each depth has.
    std::vector<size_t> margin_ends_{0};
    std::optional<u32> previous_depth_;
    std::string previous_figure_;
};

/// Visits the rows twice: to measure them, and to write them.
class TableText {
public:
    TableText(OutputStream& out, const views::Table& table, const Style& style)
        : out_(out), table_(table), style_(style), layout_(style) {
        for (const Column& column : table.columns) {
            layout_.add_column(column.type == Column::Type::text ? Columns::Align::left : Columns::Align::right);
            titles_.emplace_back(column.name, Ink::bold);
        }
    }

    /// Returns whether it ended with a blank line.
    bool write() {
        layout_.measure(titles_);
        table_.rows(
            [this](const Row& row) { visit_aligned(row, [this](const auto& cells) { layout_.measure(cells); }); });
        layout_.settle();
        if (!table_.title.empty()) out_ << style_.paint(table_.title + ':', Ink::bold) << "\n\n";
        out_ << layout_.line(titles_) << "\n";
        const bool has_blocks = std::any_of(table_.children.begin(), table_.children.end(), is_aligned);
        const std::string rule =
            has_blocks ? style_.paint(std::string(style_.width == 0 ? 72 : std::min<size_t>(style_.width, 72), '-'),
                                      Ink::dim) +
                             '\n'
                       : "";
        out_ << rule;
        bool ends_blank = false;
        table_.rows([&](const Row& row) {
            visit_aligned(row, [this](const auto& cells) { out_ << layout_.line(cells) << "\n"; });
            ends_blank = write_unaligned(row);
            out_ << rule;
        });
        return ends_blank;
    }

private:
    static bool is_aligned(const Children& list) { return list.shape == Shape::above || list.shape == Shape::below; }

    static std::vector<Columns::Cell> cells_of(const Row& row, const std::vector<Column>& columns, u32 indent) {
        constexpr u32 deepest_indent = 40;
        std::vector<Columns::Cell> cells;
        cells.reserve(columns.size());
        for (size_t i = 0; i < columns.size(); ++i) {
            Columns::Cell& cell = cells.emplace_back(text_cell(row.cells[i], columns[i]));
            if (row.is_prominent) cell.ink = Ink::bold;
        }
        cells.back().text.insert(0, indent <= deepest_indent ? std::string(indent, ' ')
                                                             : fmt::format("{:>{}} ", indent, deepest_indent - 1));
        return cells;
    }

    /// The row, between those of its children that stand in its columns.
    template <typename Use>
    void visit_aligned(const Row& row, const Use& use) const {
        const auto visit_children = [&](Shape shape) {
            for (const Children& list : table_.children) {
                if (list.shape == shape)
                    list.rows(row.id, [&](const Row& child) { use(cells_of(child, list.columns, 2)); });
            }
        };
        visit_children(Shape::above);
        use(cells_of(row, table_.columns, row.depth));
        visit_children(Shape::below);
    }

    /// Returns whether it ended with a blank line.
    bool write_unaligned(const Row& row) {
        bool ends_blank = false;
        for (const Children& list : table_.children) {
            if (list.shape == Shape::branches) {
                BranchDrawing drawing(out_, list, style_);
                list.rows(row.id, [&drawing](const Row& child) { drawing.draw(child); });
                ends_blank = !drawing.is_empty();
                out_ << (ends_blank ? "\n" : "");
            } else if (list.shape == Shape::lines) {
                list.rows(row.id, [&](const Row& child) {
                    const Columns::Cell figure = text_cell(child.cells.front(), list.columns.front());
                    out_ << style_.paint(figure.text, figure.ink) << " "
                         << text_cell(child.cells.back(), list.columns.back()).text << "\n";
                });
            }
        }
        return ends_blank;
    }

    OutputStream& out_;
    const views::Table& table_;
    const Style& style_;
    ColumnLayout layout_;
    std::vector<Columns::Cell> titles_;
};

}  // namespace

void view_text(OutputStream& out, const analysis::Selection& selection, const views::View& view, const Style& style) {
    Ink ink = Ink::bold;
    for (const std::string& line : describe_selection(selection))
        out << style.wrap(line, std::exchange(ink, Ink::plain));
    if (selection.samples.empty() && selection.calls.empty() && !view.needs_no_samples) return;
    if (view.chart) chart_text(out, *view.chart, style);
    bool ends_blank = false;
    std::vector<std::string> notes;
    for (const views::Table& table : view.tables) {
        out << (ends_blank ? "" : "\n");
        ends_blank = TableText(out, table, style).write();
        if (table.hidden) notes.push_back(table.hidden->sentence);
    }
    notes.insert(notes.end(), view.notes.begin(), view.notes.end());
    if (!notes.empty()) out << (ends_blank ? "" : "\n") << style.wrap(join(notes, " "), Ink::dim);
}

}  // namespace kprof::render
