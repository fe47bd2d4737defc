#include "analysis/call_graph.hpp"
#include "analysis/tree.hpp"
#include "render/json.hpp"
#include "render/report.hpp"

namespace kprof::render {
namespace {

using analysis::Selection;
using analysis::SortKey;

void add_amount(Json& object, const Selection& selection, const analysis::Amount& amount,
                const std::string& prefix = "") {
    object[prefix + "samples"] = json_number(amount.samples);
    object[prefix + "weight"] = json_number(amount.weight);
    object[prefix + "percent"] = std::round(selection.percent(amount.weight) * 1e6) / 1e6;
}

Json describe_function(const Selection& selection, FunctionId function) {
    return {{"image", selection.names.image(function).name}, {"symbol", selection.names.full(function)}};
}

Json tree_json(const Selection& selection, const analysis::Tree& tree, bool with_self) {
    Json nodes = Json::array();
    for (const analysis::TreeNode& node : tree) {
        Json& object = nodes.emplace_back(describe_function(selection, node.function));
        object["depth"] = node.depth;
        add_amount(object, selection, node.total, with_self ? "total_" : "");
        if (with_self) add_amount(object, selection, node.self);
    }
    return nodes;
}

Json graph_json(const Selection& selection) {
    const analysis::CallGraph graph = analysis::call_graph(selection);
    const auto arcs = [&](const std::vector<size_t>& positions, bool callers) {
        Json list = Json::array();
        for (const size_t position : positions) {
            const analysis::CallGraph::Arc& arc = graph.arcs[position];
            Json& object = list.emplace_back(
                describe_function(selection, graph.nodes[callers ? arc.caller : arc.callee].function));
            add_amount(object, selection, (callers ? arc.of_callee : arc.of_caller).total);
            if (arc.calls) object["calls"] = json_number(*arc.calls);
        }
        return list;
    };
    Json functions = Json::array();
    for (const size_t position : graph.by_total()) {
        const analysis::CallGraph::Node& node = graph.nodes[position];
        Json& object = functions.emplace_back(describe_function(selection, node.function));
        add_amount(object, selection, node.self);
        add_amount(object, selection, node.total, "total_");
        if (node.calls) {
            object["calls"] = json_number(*node.calls + node.recursive_calls);
            object["recursive_calls"] = json_number(node.recursive_calls);
        }
        object["callers"] = arcs(node.callers, true);
        object["callees"] = arcs(node.callees, false);
    }
    return functions;
}

Json row_json(const analysis::Table& table, const analysis::Row& row) {
    Json object = Json::object();
    for (const SortKey key : table.keys()) {
        const std::string cell = table.cell(row, key);
        const bool is_number = key == SortKey::pid || key == SortKey::tid || key == SortKey::cpu;
        object[std::string(name_of(key))] = is_number ? Json(std::stoll(cell)) : Json(cell);
    }
    add_amount(object, table.selection(), row.self);
    if (table.inclusive()) add_amount(object, table.selection(), row.total, "total_");
    if (row.calls) object["calls"] = json_number(*row.calls);
    return object;
}

}  // namespace

std::string report_json(const Selection& selection, const ReportOptions& options,
                        const std::vector<std::string>& warnings) {
    const Profile& profile = selection.profile();
    Json report{{"schema", schema_version},
                {"event", selection.event().name},
                {"unit", selection.event().unit},
                {"events", Json::array()}};
    for (const Event& event : profile.events) {
        report["events"].push_back({{"name", event.name},
                                    {"samples", json_number(event.samples)},
                                    {"weight", json_number(event.weight)},
                                    {"unit", event.unit}});
    }
    report["samples"] = json_number(selection.total.samples);
    report["weight"] = json_number(selection.total.weight);
    report["lost"] = profile.losses.samples();
    report["cut_stacks"] = json_number(selection.cut);
    report["complete"] = profile.complete;
    report["warnings"] = warnings;
    if (profile.counts_calls) report["calls_exact"] = profile.losses.calls == 0;

    const analysis::Table table = table_for(selection, options);
    const double least_branch = options.branch_limit.value_or(options.limit.value_or(0)) / 100 * selection.total.weight;
    const size_t shown = table.count_above(options.limit.value_or(0));
    Json rows = Json::array();
    for (const analysis::Row& row : std::span(table.rows()).first(shown)) {
        Json& object = rows.emplace_back(row_json(table, row));
        if (options.callers)
            object["callers"] =
                tree_json(selection, analysis::caller_tree(selection.names, row.samples, least_branch), false);
    }
    if (shown < table.rows().size()) {
        analysis::Amount hidden;
        for (const analysis::Row& row : std::span(table.rows()).subspan(shown)) hidden += row.self;
        report["warnings"].push_back(describe_hidden(table, *options.limit));
        report["hidden"] = {{"rows", table.rows().size() - shown}};
        add_amount(report["hidden"], selection, hidden);
    }
    report["rows"] = std::move(rows);
    if (options.view == View::tree)
        report["tree"] = tree_json(
            selection, analysis::call_tree(selection.names, selection.samples, analysis::Recursion::fold, least_branch),
            true);
    if (options.view == View::arcs || options.view == View::gprof) report["functions"] = graph_json(selection);
    return dump(report);
}

}  // namespace kprof::render
