#include "views/blocks.hpp"
#include "views/fields.hpp"

namespace kprof::views {
namespace {

using analysis::Amount;
using analysis::CallGraph;
using analysis::Selection;

/// A function, or one of its callers or callees.
struct ArcLine {
    FunctionId function = 0;
    Amount total;
    Amount self;
    std::optional<double> calls;
    std::optional<double> recursive_calls;
    /// Of an arc: its part of the function's total, in percent.
    std::optional<double> share;
    std::optional<double> measured_time;
    bool is_self = false;
};

ArcLine line_of(const CallGraph::Node& node) {
    ArcLine line{node.function, node.total, node.self};
    if (node.times) line.measured_time = node.times->total;
    if (node.calls) line.calls = *node.calls + *(line.recursive_calls = node.recursive_calls);
    return line;
}

/// Heaviest first.
std::vector<ArcLine> lines_of(const CallGraph& graph, const CallGraph::Node& node, bool callers) {
    std::vector<ArcLine> lines;
    for (const u32 number : callers ? node.callers : node.callees) {
        const CallGraph::Arc arc = graph.arcs[number];
        const Amount& amount = (callers ? arc.of_callee : arc.of_caller).total;
        lines.push_back({.function = graph.nodes[callers ? arc.caller : arc.callee].function,
                         .total = amount,
                         .calls = arc.calls,
                         .share = node.total.weight != 0 ? 100 * amount.weight / node.total.weight : 0});
    }
    return lines;
}

Row row_of(const Fields<ArcLine>& fields, const ArcLine& line, std::string_view suffix = "") {
    Row row;
    fields.fill(row, line);
    if (!suffix.empty()) std::get<Label>(row.cells.back()).text += suffix;
    return row;
}

using SharedGraph = std::shared_ptr<const CallGraph>;

View arcs_for_programs(const SharedGraph& graph, const Selection& selection, const Options& options) {
    Fields<ArcLine> functions(selection, options);
    functions.add_function("", "", &ArcLine::function);
    Fields<ArcLine> arcs = functions;
    functions.add_amount("", &ArcLine::self).add_amount("total_", &ArcLine::total);
    arcs.add_amount("", &ArcLine::total);
    if (selection.knows_calls()) {
        for (Fields<ArcLine>* fields : {&functions, &arcs})
            fields->add("calls", "", Column::Type::number, [](const ArcLine& line) { return cell_of(line.calls); });
        functions.add("recursive_calls", "", Column::Type::number,
                      [](const ArcLine& line) { return cell_of(line.recursive_calls); });
    }
    if (selection.profile().times_calls()) {
        functions.add("measured_time", "", Column::Type::duration,
                      [](const ArcLine& line) { return cell_of(line.measured_time); });
    }
    const std::vector<size_t> shown = picked_nodes(*graph, graph->by_total(), selection, options);
    const auto make = [=](size_t id) {
        const CallGraph::Node& node = graph->nodes[shown[id]];
        Block block{row_of(functions, line_of(node))};
        for (const ArcLine& line : lines_of(*graph, node, true)) block.callers.push_back(row_of(arcs, line));
        for (const ArcLine& line : lines_of(*graph, node, false)) block.callees.push_back(row_of(arcs, line));
        return block;
    };
    const std::vector<std::string> notes = call_graph_notes(*graph, selection, options, 0);
    return {{table_of_blocks(functions.columns(), arcs.columns(), shown.size(), make)}, notes};
}

/// Its callees, with its own cost in its place among them.
std::vector<ArcLine> lines_below(const CallGraph& graph, const CallGraph::Node& node) {
    std::vector<ArcLine> lines = lines_of(graph, node, false);
    const auto lighter = std::find_if(lines.begin(), lines.end(),
                                      [&](const ArcLine& line) { return line.total.size() <= node.self.size(); });
    lines.insert(lighter, {.function = node.function,
                           .total = node.self,
                           .share = node.total.weight != 0 ? 100 * node.self.weight / node.total.weight : 0,
                           .is_self = true});
    return lines;
}

bool is_within_recursion(const ArcLine& line) { return !line.is_self && line.total.weight == 0 && !line.calls; }

std::vector<Row> rows_of(const Fields<ArcLine>& fields, const std::vector<ArcLine>& lines, double limit) {
    std::vector<Row> rows;
    for (const ArcLine& line : lines) {
        if (!(line.share < limit))
            rows.push_back(row_of(fields, line,
                                  line.is_self                ? " [self]"
                                  : is_within_recursion(line) ? " [recursive]"
                                                              : ""));
    }
    return rows;
}

View arcs_for_people(const SharedGraph& graph, const Selection& selection, const Options& options) {
    using Type = Column::Type;
    Fields<ArcLine> fields(selection, options);
    fields.add_percent("", "Total", Type::percent, &ArcLine::total);
    fields.add("", "Self", Type::percent,
               [&selection](const ArcLine& line) { return line.share ? Cell() : selection.percent(line.self.weight); });
    fields.add_samples("", "Samples", &ArcLine::total);
    fields.add("", "Share", Type::percent, [](const ArcLine& line) { return cell_of(line.share); });
    if (selection.knows_calls())
        fields.add("", "Calls", Type::number, [](const ArcLine& line) { return cell_of(line.calls); });
    fields.add_function("Image", "Symbol", &ArcLine::function);

    const double limit = options.limit.value_or(0);
    size_t hidden = 0;
    bool has_recursion = false;
    std::vector<size_t> shown;
    for (const size_t position : picked_nodes(*graph, graph->by_self(), selection, options)) {
        const CallGraph::Node& node = graph->nodes[position];
        // A function that was asked for may have all its cost in what it calls.
        if (selection.percent((options.picked.empty() ? node.self : node.total).size()) < limit) {
            ++hidden;
            continue;
        }
        shown.push_back(position);
        for (const std::vector<ArcLine>& lines : {lines_of(*graph, node, true), lines_below(*graph, node)}) {
            for (const ArcLine& line : lines) hidden += line.share < limit ? 1U : 0U;
            has_recursion = has_recursion || std::any_of(lines.begin(), lines.end(), is_within_recursion);
        }
    }
    const auto make = [=](size_t id) {
        const CallGraph::Node& node = graph->nodes[shown[id]];
        Block block{row_of(fields, line_of(node)), rows_of(fields, lines_of(*graph, node, true), limit),
                    rows_of(fields, lines_below(*graph, node), limit)};
        std::reverse(block.callers.begin(), block.callers.end());
        return block;
    };
    View view{{table_of_blocks(fields.columns(), fields.columns(), shown.size(), make)},
              call_graph_notes(*graph, selection, options, hidden)};
    view.notes.emplace_back("Callers stand above each function and callees below; Share is their part of its total.");
    if (has_recursion)
        view.notes.emplace_back(
            "A call within a recursion has 0%, since its cost counts once, for the call that entered or left it.");
    return view;
}

}  // namespace

View arcs_view(const Selection& selection, const Options& options) {
    return (options.for_people() ? arcs_for_people : arcs_for_programs)(
        std::make_shared<const CallGraph>(analysis::call_graph(selection)), selection, options);
}

}  // namespace kprof::views
