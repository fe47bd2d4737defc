#include <fmt/format.h>

#include <map>

#include "base/text.hpp"
#include "views/blocks.hpp"
#include "views/fields.hpp"

namespace kprof::views {
namespace {

using analysis::Amount;
using analysis::CallGraph;
using analysis::Selection;

/// gprof's two listings. Time is in seconds where the event is time, and in samples otherwise.
class GprofListings : public std::enable_shared_from_this<GprofListings> {
public:
    GprofListings(const Selection& selection, const Options& options)
        : selection_(selection),
          options_(options),
          graph_(analysis::call_graph(selection)),
          order_(graph_.by_total()),
          indexes_(order_.size()),
          has_calls_(selection.knows_calls()),
          in_seconds_(selection.event().is_time()) {
        for (size_t rank = 0; rank < order_.size(); ++rank) indexes_[order_[rank]] = rank + 1;
    }

    View view() {
        std::vector<Table> tables{flat_profile(), call_graph()};
        View made{std::move(tables), call_graph_notes(graph_, selection_, options_, hidden_)};
        made.needs_no_samples = !selection_.timed.empty();
        if (made.needs_no_samples)
            made.notes.emplace_back(
                "Where calls were timed, the total for a call is the mean of those, by the clock and with their waits. "
                "All other times are sampled.");
        return made;
    }

private:
    static Column figures(std::string title, int decimals) {
        return {std::move(title), Column::Type::number, decimals};
    }
    [[nodiscard]] Column costs(std::string title) const { return figures(std::move(title), in_seconds_ ? 2 : 0); }
    [[nodiscard]] double cost(const Amount& amount) const { return in_seconds_ ? amount.weight / 1e9 : amount.samples; }

    bool hides(const Amount& amount) {
        const bool is_small = selection_.percent(amount.size()) < options_.limit.value_or(0);
        hidden_ += is_small ? 1 : 0;
        return is_small;
    }

    [[nodiscard]] Label label(size_t position) const {
        const CallGraph::Node& node = graph_.nodes[position];
        return {fmt::format("{}{} [{}]", selection_.names.label(node.function),
                            node.cycle != 0 ? fmt::format(" <cycle {}>", node.cycle) : "", indexes_[position])};
    }

    Table flat_profile() {
        const std::string unit = in_seconds_ ? "seconds" : "samples";
        const bool is_measured = selection_.profile().times_calls();
        const double scale = !in_seconds_ ? 1 : is_measured ? 1e6 : 1e3;
        const std::string each = !in_seconds_ ? "samples/call" : is_measured ? "us/call" : "ms/call";
        std::vector<Column> columns{figures("% time", 2), costs("cumulative " + unit), costs("self " + unit)};
        if (has_calls_)
            columns.insert(columns.end(), {{"calls", Column::Type::number},
                                           figures("self " + each, 2),
                                           figures(is_measured ? "total us/call" : "total " + each, 2)});
        if (is_measured) columns.push_back({"timed", Column::Type::number});
        columns.push_back({"name"});
        std::vector<Row> rows;
        double cumulative = 0;
        for (const size_t position : picked_nodes(graph_, graph_.by_self(), selection_, options_)) {
            const CallGraph::Node& node = graph_.nodes[position];
            if ((node.self.samples == 0 && !node.calls) || hides(node.self)) continue;
            std::vector<Cell> cells{selection_.percent(node.self.weight), cumulative += cost(node.self),
                                    cost(node.self)};
            const auto per_call = [&](const Amount& amount) {
                return node.calls > 0 ? Cell(cost(amount) * scale / *node.calls) : Cell();
            };
            const auto mean = node.times ? node.times->mean() : std::nullopt;
            const Cell total = mean                                          ? *mean / 1000
                               : node.times || (is_measured && !in_seconds_) ? Cell()
                                                                             : per_call(node.total);
            if (has_calls_) cells.insert(cells.end(), {cell_of(node.calls), per_call(node.self), total});
            if (is_measured) cells.emplace_back();
            if (node.times) cells.back().emplace<double>(node.times->all.samples);
            cells.emplace_back(Label{selection_.names.label(node.function)});
            rows.push_back({rows.size(), std::move(cells)});
        }
        const auto visit_rows = [rows = std::move(rows)](const Visit& visit) {
            std::for_each(rows.begin(), rows.end(), visit);
        };
        return {.columns = std::move(columns), .rows = visit_rows, .title = "Flat profile"};
    }

    /// Calls from outside the function, or outside its cycle.
    [[nodiscard]] double outside_calls(const CallGraph::Node& node) const {
        double calls = node.calls.value_or(0);
        for (size_t i = 0; node.cycle != 0 && i < node.callers.size(); ++i) {
            const CallGraph::Arc arc = graph_.arcs[node.callers[i]];
            if (graph_.nodes[arc.caller].cycle == node.cycle) calls -= arc.calls.value_or(0);
        }
        return calls;
    }

    /// The columns index and "% time" are left empty.
    [[nodiscard]] Row graph_row(const std::optional<CallGraph::Share>& share, std::string called, Label name) const {
        Row row{.cells = std::vector<Cell>(4)};
        if (share) {
            row.cells[2] = cost(share->in_callee);
            row.cells[3] = std::max(cost(share->total) - cost(share->in_callee), 0.0);
        }
        if (has_calls_) row.cells.emplace_back(Label{std::move(called)});
        row.cells.emplace_back(std::move(name));
        return row;
    }

    [[nodiscard]] Row arc_row(const CallGraph::Arc& arc, const CallGraph::Share& share, size_t other) const {
        const CallGraph::Node& callee = graph_.nodes[arc.callee];
        const bool inner = callee.cycle != 0 && callee.cycle == graph_.nodes[arc.caller].cycle;
        const std::string calls = !arc.calls ? ""
                                  : inner    ? format_number(*arc.calls)
                                             : fmt::format("{:.0f}/{:.0f}", *arc.calls, outside_calls(callee));
        return graph_row(inner ? std::nullopt : std::optional(share), calls, label(other));
    }

    [[nodiscard]] Block function_block(size_t position) const {
        const CallGraph::Node& node = graph_.nodes[position];
        const std::string called = (node.calls ? format_number(*node.calls) : "") +
                                   (node.recursive_calls > 0 ? "+" + format_number(node.recursive_calls) : "");
        Block block{graph_row({{node.total, node.self}}, called, label(position))};
        block.row.cells[0] = Label{fmt::format("[{}]", indexes_[position])};
        block.row.cells[1] = selection_.percent(node.total.weight);
        if (node.callers.empty()) block.callers.push_back(graph_row(std::nullopt, "", {"<spontaneous>"}));
        for (auto arc = node.callers.rbegin(); arc != node.callers.rend(); ++arc)
            block.callers.push_back(arc_row(graph_.arcs[*arc], graph_.arcs[*arc].of_callee, graph_.arcs[*arc].caller));
        for (const u32 arc : node.callees)
            block.callees.push_back(arc_row(graph_.arcs[arc], graph_.arcs[arc].of_caller, graph_.arcs[arc].callee));
        return block;
    }

    void add_cycle(std::vector<Block>& blocks, u32 number, const std::vector<size_t>& members) {
        Block block;
        CallGraph::Share whole;
        double outside = 0;
        double all = 0;
        for (const size_t member : members) {
            const CallGraph::Node& node = graph_.nodes[member];
            whole.in_callee += node.self;
            whole.total += node.total;
            outside += outside_calls(node);
            all += node.calls.value_or(0);
            block.callees.push_back(
                graph_row({{node.total, node.self}}, node.calls ? format_number(*node.calls) : "", label(member)));
        }
        if (hides(whole.total) || picked_nodes(graph_, members, selection_, options_).empty()) return;
        block.row = graph_row(whole, fmt::format("{:.0f}+{:.0f}", outside, all - outside),
                              {fmt::format("<cycle {} as a whole>", number)});
        block.row.cells[1] = selection_.percent(whole.total.weight);
        blocks.push_back(std::move(block));
    }

    Table call_graph() {
        std::vector<Column> columns{
            {"index", Column::Type::number}, figures("% time", 1), costs("self"), costs("children")};
        if (has_calls_) columns.push_back({"called", Column::Type::number});
        columns.push_back({"name"});
        std::vector<size_t> shown = picked_nodes(graph_, order_, selection_, options_);
        std::erase_if(shown, [this](size_t position) { return hides(graph_.nodes[position].total); });
        std::vector<Block> blocks;
        std::map<u32, std::vector<size_t>> cycles;
        for (const size_t position : order_) {
            if (graph_.nodes[position].cycle != 0) cycles[graph_.nodes[position].cycle].push_back(position);
        }
        for (const auto& [number, members] : cycles) add_cycle(blocks, number, members);
        const auto make = [self = shared_from_this(), shown, blocks](size_t id) {
            return id < shown.size() ? self->function_block(shown[id]) : blocks[id - shown.size()];
        };
        Table table = table_of_blocks(columns, columns, shown.size() + blocks.size(), make);
        table.title = "Call graph";
        return table;
    }

    const Selection& selection_;
    Options options_;
    CallGraph graph_;
    std::vector<size_t> order_;
    std::vector<size_t> indexes_;
    bool has_calls_;
    bool in_seconds_;
    size_t hidden_ = 0;
};

}  // namespace

/// The listings are a layout of the same figures that programs get as arcs.
View gprof_view(const Selection& selection, const Options& options) {
    return options.for_people() ? std::make_shared<GprofListings>(selection, options)->view()
                                : arcs_view(selection, options);
}

}  // namespace kprof::views
