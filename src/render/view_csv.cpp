#include <fmt/format.h>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/view.hpp"

namespace kprof::render {
namespace {

using views::Column;

std::string csv_field(const std::string& name) {
    const std::string plain = printable(name);
    // A spreadsheet would run these as formulas, even after spaces; the apostrophe is its own mark for text.
    const bool is_formula = trim(plain).find_first_of("=+-@") == 0;
    std::string text = fmt::format("{}{}", is_formula ? "'" : "", plain);
    if (text.find_first_of("\",;") == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
}

std::string csv_cell(const views::Cell& cell, Column::Type type) {
    if (const auto* label = std::get_if<views::Label>(&cell)) return csv_field(label->text);
    if (const auto* words = std::get_if<views::Words>(&cell)) return csv_field(words->quoted());
    if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "true" : "false";
    const auto* number = std::get_if<double>(&cell);
    if (number == nullptr) return "";
    return type == Column::Type::percent || type == Column::Type::share ? fmt::format("{:.4f}", *number)
                                                                        : format_number(*number);
}

/// Where the cells of a table's rows, or of one list of children, go among the fields of a line.
class Placement {
public:
    /// Adds to `header` the names that it lacks.
    Placement(const std::vector<Column>& columns, bool has_depth, const std::string& prefix,
              std::vector<std::string>& header)
        : columns_(columns) {
        const auto position_of = [&](const std::string& name) {
            const auto position =
                static_cast<size_t>(std::find(header.begin(), header.end(), prefix + name) - header.begin());
            if (position == header.size()) header.push_back(prefix + name);
            return position;
        };
        if (has_depth) depth_ = position_of("depth");
        for (const Column& column : columns)
            positions_.push_back(column.is_extra ? std::nullopt : std::optional(position_of(column.name)));
    }

    void fill(std::vector<std::string>& fields, const views::Row& row, bool names_only = false) const {
        if (depth_) fields[*depth_] = std::to_string(row.depth);
        for (size_t i = 0; i < columns_.size(); ++i) {
            if (positions_[i] && (!names_only || columns_[i].type == Column::Type::text))
                fields[*positions_[i]] = csv_cell(row.cells[i], columns_[i].type);
        }
    }

private:
    const std::vector<Column>& columns_;
    std::optional<size_t> depth_;
    std::vector<std::optional<size_t>> positions_;
};

}  // namespace

void table_csv(OutputStream& out, const views::Table& table) {
    std::vector<std::string> header;
    const Placement own(table.columns, table.is_tree, "", header);
    const size_t relation = header.size();
    if (!table.children.empty()) header.emplace_back("relation");
    std::vector<Placement> related;
    related.reserve(table.children.size());
    for (const views::Children& list : table.children)
        related.emplace_back(list.columns, list.shape == views::Children::Shape::branches, "related_", header);
    out << join(header, ",") << "\n";

    std::vector<std::string> fields;
    table.rows([&](const views::Row& row) {
        fields.assign(header.size(), "");
        own.fill(fields, row);
        out << join(fields, ",") << "\n";
        for (size_t i = 0; i < related.size(); ++i) {
            table.children[i].rows(row.id, [&](const views::Row& child) {
                fields.assign(header.size(), "");
                own.fill(fields, row, true);
                fields[relation] = table.children[i].key;
                related[i].fill(fields, child);
                out << join(fields, ",") << "\n";
            });
        }
    });
}

}  // namespace kprof::render
