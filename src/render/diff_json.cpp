#include "render/diff.hpp"
#include "render/json.hpp"

namespace kprof::render {
namespace {

void add_change(Json& object, const diff::Change& change) {
    object["old"] = json_number(change.before);
    object["new"] = json_number(change.after);
    object["change_percent"] = json_number(change.percent);
    object["interval"] =
        change.interval ? Json{json_number(change.interval->first), json_number(change.interval->second)} : Json();
    object["detectable_percent"] = json_number(change.detectable);
}

}  // namespace

std::string diff_json(const diff::Comparison& comparison, const Diagnostics& warnings) {
    const diff::Limits& limits = comparison.limits;
    Json result{{"schema", schema_version},
                {"verdict", name_of(comparison.verdict)},
                {"interleaved", comparison.interleaved},
                {"runs", comparison.runs},
                {"event", comparison.event},
                {"unit", comparison.unit},
                {"total", {{"unit", comparison.total_unit}}},
                {"limits",
                 {{"threshold", limits.threshold},
                  {"min_share", limits.min_share},
                  {"total_threshold", limits.total_threshold}}}};
    add_change(result["total"], comparison.total);
    result["total"]["verdict"] = name_of(comparison.total_verdict);
    Diagnostics all;
    for (const std::string& note : comparison.notes) all.add(note);
    all.add(warnings);
    add_warnings(result, all);
    result["rows"] = Json::array();
    for (const diff::Comparison::Row& row : comparison.rows) {
        Json object{{"image", comparison.function_of(row).image}, {"symbol", comparison.function_of(row).symbol}};
        add_change(object, row.change);
        object["verdict"] = name_of(row.verdict);
        if (row.ignored) object["ignored"] = true;
        if (row.is_aside) object["aside"] = true;
        for (const u32 step : row.path) object["path"].push_back(comparison.matching.functions[step].symbol);
        result["rows"].push_back(std::move(object));
    }
    return dump(result);
}

}  // namespace kprof::render
