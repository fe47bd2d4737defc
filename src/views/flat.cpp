#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "profile/fields.hpp"
#include "views/fields.hpp"
#include "views/row_paths.hpp"

namespace kprof::views {
namespace {

using analysis::SortKey;
using FlatRow = analysis::Row;

std::string title_of(SortKey key) {
    if (key == SortKey::comm) return "Command";
    if (key == SortKey::srcline) return "Source line";
    if (key == SortKey::wait) return "Waits for";
    std::string title(name_of(key));
    for (char& letter : std::span(title).first(title.size() == 3 ? 3 : 1))
        letter = static_cast<char>(letter - 'a' + 'A');
    return title;
}

void add_field(Fields<FlatRow>& fields, const Profile& profile, const std::string& key, const Options& options) {
    const std::string name(analysis::field_named_by(key));
    fields.add(key, name, Column::Type::text,
               [&profile, name, as_text = options.for_people()](const FlatRow& row) -> Cell {
                   const auto value = find_field(profile.field_sets[row.fields], name);
                   if (!value) return {};
                   const auto number = as_text ? std::nullopt : parse_real(*value);
                   // Only where the number spells the same again, which a long or hexadecimal one doesn't.
                   return number && format_number(*number) == *value ? Cell(*number) : Label{std::string(*value)};
               });
}

void add_key(Fields<FlatRow>& fields, const analysis::Table& table, SortKey key, const Options& options) {
    const Profile& profile = table.selection().profile();
    if (key == SortKey::fields) {
        for (const std::string& field : table.fields()) add_field(fields, profile, field, options);
        return;
    }
    // Colour and the image tell the space, and formats without threads have no commands.
    const bool says_nothing =
        options.keys.empty() && (key == SortKey::space || (key == SortKey::comm && profile.threads.size() == 1));
    const bool is_number = key == SortKey::pid || key == SortKey::tid || key == SortKey::cpu || key == SortKey::time;
    const bool is_code = key == SortKey::image || key == SortKey::symbol || key == SortKey::space;
    fields.add(std::string(name_of(key)), says_nothing ? "" : title_of(key),
               is_number ? Column::Type::number : Column::Type::text,
               [&table, &profile, key, is_number, is_code, brief = options.for_people()](const FlatRow& row) -> Cell {
                   std::string text = table.cell(row, key, brief);
                   if (is_number) return std::stod(text);
                   return Label{std::move(text), is_code ? profile.image_of(row.frame).space : Space::user};
               });
    if (key == SortKey::time) fields.with_decimals(table.selection().axis.value_or(analysis::TimeAxis()).decimals());
}

Fields<FlatRow> flat_fields(const analysis::Table& table, const Options& options) {
    using Type = Column::Type;
    const Profile& profile = table.selection().profile();
    const auto calls = [](const FlatRow& row) { return cell_of(row.calls); };
    Fields<FlatRow> fields(table.selection(), options);
    // People read the figures first, and programs the keys.
    if (options.children) fields.add_percent("", "Total", Type::share, &FlatRow::total);
    fields.add_percent("", "Self", Type::share, &FlatRow::self).add_samples("", "Samples", &FlatRow::self);
    if (!options.weight.empty() && table.selection().event().unit == unit_of_field(options.weight))
        fields.add_weight("", "Sum of " + printable(options.weight), &FlatRow::self);
    if (profile.counts_calls())
        fields.add("", profile.losses.calls != 0 ? "Calls (at least)" : "Calls", Type::number, calls);
    // Where it wasn't asked for, it comes after the columns that every event has.
    const bool has_wait_last = options.keys.empty() && !options.for_people();
    for (const SortKey key : table.keys()) {
        if (key != SortKey::wait || !has_wait_last) add_key(fields, table, key, options);
    }
    fields.add_amount("", &FlatRow::self);
    if (options.children) {
        fields.add_samples("total_samples", "", &FlatRow::total, true)
            .add_weight("total_weight", "", &FlatRow::total, true);
        fields.add_percent("total_percent", "", Type::percent, &FlatRow::total);
    }
    if (profile.counts_calls()) fields.add("calls", "", Type::number, calls);
    if (has_wait_last && table.keys().front() == SortKey::wait) add_key(fields, table, SortKey::wait, options);
    return fields;
}

/// Their commands and their images have the same names.
bool has_several_guests(const analysis::Selection& selection) {
    std::set<i32> pids;
    for (const Sample* sample : selection.samples) {
        if (sample->context == Context::guest) pids.insert(selection.profile().threads[sample->thread].pid);
    }
    return pids.size() > 1;
}

Table::Hidden hidden_rows(const analysis::Table& table, size_t shown, double limit) {
    Table::Hidden hidden{table.rows().size() - shown};
    for (const FlatRow& row : std::span(table.rows()).subspan(shown)) hidden.amount += row.self;
    hidden.sentence =
        fmt::format("{} below {}% hidden, {:.2f}% in all.", count_of(static_cast<double>(hidden.rows), "row"), limit,
                    table.selection().percent(hidden.amount.weight));
    return hidden;
}

}  // namespace

View flat_view(const analysis::Selection& selection, const Options& options) {
    std::vector usual{SortKey::comm, SortKey::image, SortKey::symbol, SortKey::space};
    if (selection.waits != analysis::Waits::as_recorded && !options.children)
        usual.insert(usual.begin(), SortKey::wait);
    if (has_several_guests(selection)) usual.insert(usual.begin(), SortKey::pid);
    const auto sums = std::make_shared<analysis::Table>(selection, options.keys.empty() ? usual : options.keys,
                                                        options.children, options.fields);
    const size_t shown = sums->count_above(options.limit.value_or(0));
    sums->order_by_time(shown);
    const Fields<FlatRow> fields = flat_fields(*sums, options);
    const auto rows = [sums, shown, fields](const Visit& visit) {
        for (Row row; row.id < shown; ++row.id) visit(fields.fill(row, sums->rows()[row.id]));
    };
    View view{{{.key = "rows", .columns = fields.columns(), .rows = rows}}};
    if (shown < sums->rows().size()) view.tables.front().hidden = hidden_rows(*sums, shown, options.limit.value_or(0));
    if (std::count(options.keys.begin(), options.keys.end(), SortKey::context) != 0)
        view.warnings = selection.doubts_of_context();
    if (options.call_graph) {
        view.tables.front().children = paths_of_rows(sums, shown, options);
        view.notes = notes_on_paths(options);
        warn_if_without_callers(view, selection);
    }
    if (options.call_graph && options.for_people() && selection.waits == analysis::Waits::own)
        view.notes.emplace_back("With --waits kernel the stacks go on into the libraries and the kernel.");
    return view;
}

}  // namespace kprof::views
