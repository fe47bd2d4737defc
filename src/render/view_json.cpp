#include <fmt/compile.h>

#include "profile/run_times.hpp"
#include "render/json.hpp"
#include "render/view.hpp"

namespace kprof::render {
namespace {

using views::Column;

double rounded_percent(double percent) { return std::round(percent * 1e6) / 1e6; }

/// Writes a row to a line. Building each as a `Json` would take ten times as long.
class RowsJson {
public:
    explicit RowsJson(OutputStream& out) : out_(out) {}

    void write_table(const views::Table& table) {
        out_ << ",\n \"" << table.key << "\": [";
        std::string_view separator = "\n  ";
        table.rows([&](const views::Row& row) {
            out_ << std::exchange(separator, ",\n  ");
            open_row(row, table.columns, table.is_tree);
            for (const views::Children& list : table.children) write_children(list, row.id);
            out_ << "}";
        });
        out_ << (separator.starts_with(',') ? "\n ]" : "]");
    }

private:
    void write_children(const views::Children& list, size_t parent) {
        out_ << ", \"" << list.key << "\": [";
        std::string_view separator = "\n   ";
        list.rows(parent, [&](const views::Row& row) {
            out_ << std::exchange(separator, ",\n   ");
            open_row(row, list.columns, list.shape == views::Children::Shape::branches);
            out_ << "}";
        });
        out_ << "]";
    }

    void open_row(const views::Row& row, const std::vector<Column>& columns, bool has_depth) {
        line_.clear();
        line_ += '{';
        if (has_depth) fmt::format_to(std::back_inserter(line_), FMT_COMPILE("\"depth\": {}"), row.depth);
        for (size_t i = 0; i < columns.size(); ++i) {
            if (std::holds_alternative<std::monostate>(row.cells[i])) continue;
            line_.append(line_.size() > 1 ? ", \"" : "\"").append(columns[i].name).append("\": ");
            add_value(row.cells[i], columns[i].type);
        }
        out_ << line_;
    }

    void add_value(const views::Cell& cell, Column::Type type) {
        if (const auto* label = std::get_if<views::Label>(&cell)) return add_text(label->text);
        if (const auto* words = std::get_if<views::Words>(&cell)) return add_words(*words);
        if (const auto* flag = std::get_if<bool>(&cell)) return static_cast<void>(line_ += *flag ? "true" : "false");
        const bool is_percent = type == Column::Type::percent || type == Column::Type::share;
        const double number = is_percent ? rounded_percent(std::get<double>(cell)) : std::get<double>(cell);
        if (number == std::floor(number) && std::abs(number) < 0x1p63) {
            line_.append(fmt::format_int(static_cast<i64>(number)).c_str()).append(is_percent ? ".0" : "");
        } else {
            line_ += is_percent ? fmt::to_string(number) : json_number(number).dump();
        }
    }

    void add_words(const views::Words& words) {
        line_.append(dump(words.list ? Json(*words.list) : Json(), -1)).pop_back();
    }

    void add_text(const std::string& text) {
        const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
        if (std::all_of(text.begin(), text.end(), is_plain)) {
            line_.append("\"").append(text).append("\"");
        } else {
            line_.append(dump(text)).pop_back();
        }
    }

    OutputStream& out_;
    std::string line_;
};

Json selection_json(const analysis::Selection& selection) {
    const Profile& profile = selection.profile();
    Json report{{"schema", schema_version},
                {"event", selection.event().name},
                {"unit", selection.event().unit},
                {"events", Json::array()},
                {"samples", json_number(selection.total.samples)},
                {"weight", json_number(selection.total.weight)},
                {"lost", profile.losses.samples()},
                {"cut_stacks", json_number(selection.cut)},
                {"cut_reasons", Json::object()},
                {"complete", profile.complete}};
    for (const Event& event : profile.events) {
        if (!event.is_cost()) continue;
        report["events"].push_back({{"name", event.name},
                                    {"samples", json_number(event.samples)},
                                    {"weight", json_number(event.weight)},
                                    {"unit", event.unit},
                                    {"kind", name_of(event.kind)},
                                    {"scaled", event.is_scaled()},
                                    {"running_percent", json_number(event.running_percent())}});
    }
    for (const auto& [reason, count] : selection.cut_by_reason)
        report["cut_reasons"][text_of(reason).key] = json_number(count);
    for (size_t context = 0; context < context_names.size(); ++context)
        report["contexts"][context_names[context]] = json_number(selection.by_context[context]);
    if (!selection.event().filter.empty()) report["filter"] = selection.event().filter;
    if (!selection.stack_options.empty()) report["stack_filters"] = selection.stack_options;
    if (selection.axis) report["interval"] = json_number(analysis::in_seconds(selection.axis->interval));
    if (selection.event().has_waits()) report["waits"] = Json::object();
    for (const auto& [cause, weight] : selection.by_wait) report["waits"][text_of(cause).key] = json_number(weight);
    if (const std::vector<u64> times = time_by_threads(profile); !times.empty()) {
        report["parallelism"] = json_number(mean_threads(times));
        report["time_by_threads"] = times;
    }
    if (selection.knows_calls()) report["calls_exact"] = profile.losses.calls == 0;
    return report;
}

}  // namespace

void view_json(OutputStream& out, const analysis::Selection& selection, const views::View& view,
               const Diagnostics& warnings, const std::map<std::string, double>& more_facts) {
    Json report = selection_json(selection);
    for (const auto& [key, value] : more_facts) report[key] = json_number(value);
    Diagnostics all = warnings;
    for (const views::Table& table : view.tables) {
        if (table.whole)
            report[table.key + "_of"] = {{"samples", json_number(table.whole->samples)},
                                         {"weight", json_number(table.whole->weight)}};
        if (!table.hidden) continue;
        all.add(table.hidden->sentence);
        report["hidden"] = {{"rows", table.hidden->rows},
                            {"samples", json_number(table.hidden->amount.samples)},
                            {"weight", json_number(table.hidden->amount.weight)},
                            {"percent", rounded_percent(selection.percent(table.hidden->amount.weight))}};
    }
    add_warnings(report, all);
    report["notes"] = view.notes;
    // The tables go in before the brace that closes it.
    const std::string facts = dump(report);
    out << Bytes(facts).substr(0, facts.rfind("\n}"));
    for (const views::Table& table : view.tables) RowsJson(out).write_table(table);
    out << "\n}\n";
}

}  // namespace kprof::render
