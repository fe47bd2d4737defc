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
    for (const size_t position : callers ? node.callers : node.callees) {
        const CallGraph::Arc& arc = graph.arcs[position];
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

View arcs_for_programs(const CallGraph& graph, const Selection& selection, const Options& options) {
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
    std::vector<Block> blocks;
    for (const size_t position : picked_nodes(graph, graph.by_total(), selection, options)) {
        const CallGraph::Node& node = graph.nodes[position];
        Block& block = blocks.emplace_back(Block{row_of(functions, line_of(node))});
        for (const ArcLine& line : lines_of(graph, node, true)) block.callers.push_back(row_of(arcs, line));
        for (const ArcLine& line : lines_of(graph, node, false)) block.callees.push_back(row_of(arcs, line));
    }
    const std::vector<std::string> notes = call_graph_notes(graph, selection, options, 0);
    return {{table_of_blocks(functions.columns(), arcs.columns(), std::move(blocks))}, notes};
}

View arcs_for_people(const CallGraph& graph, const Selection& selection, const Options& options) {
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
    const auto add = [&](std::vector<Row>& rows, const ArcLine& line, std::string_view suffix) {
        if (line.share < limit) {
            ++hidden;
        } else {
            rows.push_back(row_of(fields, line, suffix));
        }
    };
    bool has_recursion = false;
    const auto mark = [&has_recursion](const ArcLine& line) {
        const bool is_recursive = line.total.weight == 0 && !line.calls;
        has_recursion |= is_recursive;
        return is_recursive ? " [recursive]" : "";
    };
    std::vector<Block> blocks;
    for (const size_t position : picked_nodes(graph, graph.by_self(), selection, options)) {
        const CallGraph::Node& node = graph.nodes[position];
        // A function that was asked for may have all its cost in what it calls.
        if (selection.percent((options.picked.empty() ? node.self : node.total).size()) < limit) {
            ++hidden;
            continue;
        }
        Block& block = blocks.emplace_back(Block{row_of(fields, line_of(node))});

        for (const ArcLine& line : lines_of(graph, node, true)) add(block.callers, line, mark(line));
        std::reverse(block.callers.begin(), block.callers.end());

        std::vector<ArcLine> callees = lines_of(graph, node, false);
        const auto lighter = std::find_if(callees.begin(), callees.end(),
                                          [&](const ArcLine& line) { return line.total.size() <= node.self.size(); });
        const auto self =
            callees.insert(lighter, {.function = node.function,
                                     .total = node.self,
                                     .share = node.total.weight != 0 ? 100 * node.self.weight / node.total.weight : 0});
        for (const ArcLine& line : callees) add(block.callees, line, &line == &*self ? " [self]" : mark(line));
    }
    View view{{table_of_blocks(fields.columns(), fields.columns(), std::move(blocks))},
              call_graph_notes(graph, selection, options, hidden)};
    view.notes.emplace_back("Callers stand above each function and callees below; Share is their part of its total.");
    if (has_recursion)
        view.notes.emplace_back(
            "A call within a recursion has 0%, since its cost counts once, for the call that entered or left it.");
    return view;
}

}  // namespace

View arcs_view(const Selection& selection, const Options& options) {
    return (options.for_people() ? arcs_for_people : arcs_for_programs)(analysis::call_graph(selection), selection,
                                                                        options);
}

}  // namespace kprof::views
