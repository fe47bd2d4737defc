#include <fmt/core.h>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/report.hpp"

namespace kprof::render {
namespace {

std::string csv_field(const std::string& name) {
    const std::string plain = printable(name);
    // A spreadsheet would run these as formulas, even after spaces; the apostrophe is its own mark for text.
    const bool is_formula = trim(plain).find_first_of("=+-@") == 0 && plain != "-1";
    std::string text = fmt::format("{}{}", is_formula ? "'" : "", plain);
    if (text.find_first_of("\",;") == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
}

}  // namespace

std::string report_csv(const analysis::Selection& selection, const ReportOptions& options) {
    const analysis::Table table = table_for(selection, options);
    const bool has_calls = selection.profile().counts_calls;
    std::string text;
    for (const analysis::SortKey key : table.keys()) text += fmt::format("{},", name_of(key));
    text += fmt::format("samples,weight,percent{}{}\n", options.children ? ",total_percent" : "",
                        has_calls ? ",calls" : "");
    for (const analysis::Row& row : std::span(table.rows()).first(table.count_above(options.limit.value_or(0)))) {
        for (const analysis::SortKey key : table.keys()) text += csv_field(table.cell(row, key)) + ',';
        text += fmt::format("{},{},{:.4f}", format_number(row.self.samples), format_number(row.self.weight),
                            selection.percent(row.self.weight));
        if (options.children) text += fmt::format(",{:.4f}", selection.percent(row.total.weight));
        if (has_calls) text += ',' + (row.calls ? format_number(*row.calls) : "");
        text += '\n';
    }
    return text;
}

}  // namespace kprof::render
