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

Json total_json(const std::optional<diff::Change>& change, const std::string& unit) {
    if (!change) return {};
    Json object{{"unit", unit}};
    add_change(object, *change);
    return object;
}

Json figure_json(const std::optional<diff::Figure>& figure, const std::string& unit) {
    if (!figure) return {};
    Json object = total_json(figure->change, unit);
    object["verdict"] = name_of(figure->verdict);
    object["threshold"] = json_number(figure->threshold);
    if (figure->is_bound[0] || figure->is_bound[1]) object["upper_bounds"] = figure->is_bound;
    return object;
}

/// `row` is of a cost or of a wait.
Json function_json(const diff::Matching& matching, const auto& row) {
    Json object{{"image", matching.functions[row.function].image}, {"symbol", matching.functions[row.function].symbol}};
    add_change(object, row.change);
    object["verdict"] = name_of(row.verdict);
    for (const u32 step : row.path) object["path"].push_back(matching.functions[step].symbol);
    return object;
}

Json calls_json(const diff::ComparedCalls::Figures& figures) {
    return {{"calls", json_number(figures.calls)}, {"unpaired", json_number(figures.unpaired)},
            {"total", json_number(figures.total)}, {"mean", json_number(figures.mean)},
            {"p50", json_number(figures.p50)},     {"p90", json_number(figures.p90)},
            {"p99", json_number(figures.p99)},     {"max", json_number(figures.max)}};
}

Json judged_json(const diff::Judged& judged) {
    Json names = Json::array();
    if (judged.cost) names.push_back("cost");
    if (judged.elapsed) names.push_back("elapsed");
    if (judged.memory) names.push_back("memory");
    return names;
}

Json comparison_json(const diff::Comparison& comparison, const Diagnostics& warnings) {
    const diff::Cost& cost = comparison.cost;
    Json result{{"schema", schema_version},
                {"verdict", name_of(comparison.verdict)},
                {"judged", judged_json(comparison.judged)},
                {"cost_verdict", name_of(comparison.cost_verdict())},
                {"method", name_of(comparison.method)},
                {"interleaved", comparison.method != diff::Method::separate},
                {"runs", comparison.runs},
                {"runs_alone", comparison.runs_alone},
                {"event", comparison.event},
                {"unit", comparison.unit},
                {"total", total_json(cost.total, cost.total_unit)},
                {"total_together", total_json(comparison.total_together, cost.total_unit)},
                {"total_alone", total_json(comparison.total_alone, cost.total_unit)},
                {"elapsed", figure_json(comparison.elapsed, "nanoseconds")},
                {"memory", figure_json(comparison.memory, "bytes")},
                {"limits",
                 {{"threshold", cost.limits.threshold},
                  {"min_share", cost.limits.min_share},
                  {"total_threshold", cost.limits.total_threshold}}}};
    result["total"]["verdict"] = name_of(cost.total_verdict);
    Diagnostics all;
    for (const std::string& note : comparison.notes) all.add(note);
    all.add(warnings);
    add_warnings(result, all);
    result["waits"] = Json::array();
    for (const diff::Wait& wait : comparison.waits)
        result["waits"].emplace_back(function_json(comparison.matching, wait))["cause"] = text_of(wait.cause).key;
    for (const diff::ComparedCalls& calls : comparison.calls) {
        const diff::Matching::Function& function = comparison.matching.functions[calls.function];
        result["calls"].push_back({{"image", function.image},
                                   {"symbol", function.symbol},
                                   {"old", calls_json(calls.sides[0])},
                                   {"new", calls_json(calls.sides[1])}});
    }
    Json& rows = result["rows"] = Json::array();
    for (const diff::Cost::Row& row : cost.rows) {
        Json& object = rows.emplace_back(function_json(comparison.matching, row));
        if (row.ignored) object["ignored"] = true;
        if (row.is_aside) object["aside"] = true;
    }
    return result;
}

}  // namespace

std::string diff_json(const diff::Comparison& comparison, const Diagnostics& warnings) {
    return dump(comparison_json(comparison, warnings));
}

std::string suite_json(const diff::Suite& suite) {
    Json result{{"schema", schema_version},
                {"verdict", name_of(suite.verdict())},
                {"base", suite.revisions[0].commit},
                {"new", suite.revisions[1].commit},
                {"uncommitted_changes", suite.revisions[1].has_uncommitted_changes}};
    if (const auto& bisection = suite.bisection) {
        result["first_bad"] = bisection->first_bad ? Json(bisection->first_bad->commit) : Json();
        result["bisect_remark"] = bisection->remark.empty() ? Json() : Json(bisection->remark);
    }
    for (const diff::Suite::Benchmark& benchmark : suite.benchmarks) {
        Json object{{"name", benchmark.name}, {"folder", benchmark.folder}};
        object.update(comparison_json(benchmark.comparison, benchmark.warnings));
        result["benchmarks"].push_back(std::move(object));
    }
    return dump(result);
}

}  // namespace kprof::render
