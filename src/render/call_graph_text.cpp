#include <fmt/core.h>

#include "analysis/call_graph.hpp"
#include "base/text.hpp"
#include "render/report.hpp"

namespace kprof::render {
namespace {

using analysis::CallGraph;
using analysis::Selection;
using Align = Columns::Align;

std::string calls_text(const std::optional<double>& calls) { return calls ? format_number(*calls) : ""; }

std::string rule(const Style& style) {
    return style.paint(std::string(style.width == 0 ? 72 : std::min<size_t>(style.width, 72), '-'), Ink::dim) + '\n';
}

std::string footnotes(const Selection& selection, const CallGraph& graph, size_t hidden, double limit,
                      const Style& style) {
    std::string notes;
    if (graph.estimated) notes += "There are no stacks, so time is shared among callers in proportion to their calls. ";
    if (selection.profile().losses.calls != 0) notes += "Call counts are lower bounds. ";
    if (hidden != 0) notes += fmt::format("{} below {}% hidden.", count_of(static_cast<double>(hidden), "row"), limit);
    return notes.empty() ? "" : '\n' + style.wrap(notes, Ink::dim);
}

/// gprof's two listings. Time is in seconds where the event is time, and in samples otherwise.
class GprofWriter {
public:
    GprofWriter(const Selection& selection, double limit, const Style& style)
        : selection_(selection),
          graph_(analysis::call_graph(selection)),
          limit_(limit),
          style_(style),
          order_(graph_.by_total()),
          indexes_(order_.size()) {
        for (size_t rank = 0; rank < order_.size(); ++rank) indexes_[order_[rank]] = rank + 1;
    }

    std::string write() {
        const std::string flat = flat_profile();
        const std::string graph = call_graph();
        return style_.paint("Flat profile:", Ink::bold) + "\n\n" + flat + '\n' +
               style_.paint("Call graph:", Ink::bold) + "\n\n" + graph +
               footnotes(selection_, graph_, hidden_, limit_, style_);
    }

private:
    [[nodiscard]] bool in_seconds() const { return selection_.event().is_time(); }
    [[nodiscard]] double cost(const analysis::Amount& amount) const {
        return in_seconds() ? amount.weight / 1e9 : amount.samples;
    }
    [[nodiscard]] std::string figure(double value) const {
        return in_seconds() ? fmt::format("{:.2f}", std::max(value, 0.0)) : fmt::format("{:.0f}", value);
    }
    [[nodiscard]] std::string label(size_t position) const {
        const CallGraph::Node& node = graph_.nodes[position];
        return fmt::format("{}{} [{}]", selection_.names.label(node.function),
                           node.cycle != 0 ? fmt::format(" <cycle {}>", node.cycle) : "", indexes_[position]);
    }

    std::string flat_profile() {
        const std::string unit = in_seconds() ? "seconds" : "samples";
        const bool has_calls = selection_.profile().counts_calls;
        Columns columns(style_);
        for (const std::string& title : {std::string("% time"), "cumulative " + unit, "self " + unit})
            columns.add_column(title, Align::right);
        if (has_calls) {
            const std::string each = in_seconds() ? "ms/call" : "samples/call";
            for (const std::string& title : {std::string("calls"), "self " + each, "total " + each})
                columns.add_column(title, Align::right);
        }
        columns.add_column("name", Align::left);
        double cumulative = 0;
        for (const size_t position : graph_.by_self()) {
            const CallGraph::Node& node = graph_.nodes[position];
            if (node.self.samples == 0 && !node.calls) continue;
            const double percent = selection_.percent(node.self.weight);
            hidden_ += percent < limit_ ? 1 : 0;
            if (percent < limit_) continue;
            std::vector<Columns::Cell> cells{fmt::format("{:.2f}", percent), figure(cumulative += cost(node.self)),
                                             figure(cost(node.self))};
            const auto per_call = [&](const analysis::Amount& amount) {
                return node.calls > 0 ? fmt::format("{:.2f}", cost(amount) * (in_seconds() ? 1000 : 1) / *node.calls)
                                      : "";
            };
            if (has_calls)
                cells.insert(cells.end(), {calls_text(node.calls), per_call(node.self), per_call(node.total)});
            cells.emplace_back(selection_.names.label(node.function));
            columns.add_row(std::move(cells));
        }
        return columns.finish();
    }

    /// Calls from outside the function, or outside its cycle.
    [[nodiscard]] double outside_calls(const CallGraph::Node& node) const {
        double calls = node.calls.value_or(0);
        for (const size_t position : node.callers) {
            const CallGraph::Arc& arc = graph_.arcs[position];
            if (node.cycle != 0 && graph_.nodes[arc.caller].cycle == node.cycle) calls -= arc.calls.value_or(0);
        }
        return calls;
    }

    void add_row(Columns& columns, std::vector<Columns::Cell> cells) const {
        if (!selection_.profile().counts_calls) cells.erase(cells.end() - 2);
        columns.add_row(std::move(cells));
    }

    void add_arc(Columns& columns, const CallGraph::Arc& arc, const CallGraph::Share& share, size_t other) const {
        const CallGraph::Node& callee = graph_.nodes[arc.callee];
        const bool inner = callee.cycle != 0 && callee.cycle == graph_.nodes[arc.caller].cycle;
        const std::string calls = !arc.calls || inner ? calls_text(arc.calls)
                                                      : fmt::format("{:.0f}/{:.0f}", *arc.calls, outside_calls(callee));
        add_row(columns, {{""},
                          {""},
                          inner ? "" : figure(cost(share.in_callee)),
                          inner ? "" : figure(cost(share.total) - cost(share.in_callee)),
                          calls,
                          "    " + label(other)});
    }

    std::string call_graph() {
        Columns columns(style_);
        for (const char* title : {"index", "% time", "self", "children"}) columns.add_column(title, Align::right);
        if (selection_.profile().counts_calls) columns.add_column("called", Align::right);
        columns.add_column("name", Align::left);
        for (const size_t position : order_) {
            const CallGraph::Node& node = graph_.nodes[position];
            const double percent = selection_.percent(node.total.weight);
            hidden_ += percent < limit_ ? 1 : 0;
            if (percent < limit_) continue;
            if (node.callers.empty()) add_row(columns, {{""}, {""}, {""}, {""}, {""}, {"    <spontaneous>"}});
            for (auto arc = node.callers.rbegin(); arc != node.callers.rend(); ++arc)
                add_arc(columns, graph_.arcs[*arc], graph_.arcs[*arc].of_callee, graph_.arcs[*arc].caller);
            const std::string called = (node.calls ? format_number(*node.calls) : "") +
                                       (node.recursive_calls > 0 ? "+" + format_number(node.recursive_calls) : "");
            add_row(columns, {fmt::format("[{}]", indexes_[position]),
                              fmt::format("{:.1f}", percent),
                              figure(cost(node.self)),
                              figure(cost(node.total) - cost(node.self)),
                              called,
                              {label(position), Ink::bold}});
            for (const size_t arc : node.callees)
                add_arc(columns, graph_.arcs[arc], graph_.arcs[arc].of_caller, graph_.arcs[arc].callee);
            columns.add_lines(rule(style_));
        }
        add_cycles(columns);
        return columns.finish();
    }

    void add_cycles(Columns& columns) const {
        std::map<u32, std::vector<size_t>> cycles;
        for (const size_t position : order_) {
            if (graph_.nodes[position].cycle != 0) cycles[graph_.nodes[position].cycle].push_back(position);
        }
        for (const auto& [number, members] : cycles) {
            analysis::Amount self;
            analysis::Amount total;
            double outside = 0;
            double all = 0;
            for (const size_t member : members) {
                const CallGraph::Node& node = graph_.nodes[member];
                self += node.self;
                total += node.total;
                outside += outside_calls(node);
                all += node.calls.value_or(0);
            }
            if (selection_.percent(total.weight) < limit_) continue;
            add_row(columns, {{""},
                              fmt::format("{:.1f}", selection_.percent(total.weight)),
                              figure(cost(self)),
                              figure(cost(total) - cost(self)),
                              fmt::format("{:.0f}+{:.0f}", outside, all - outside),
                              {fmt::format("<cycle {} as a whole>", number), Ink::bold}});
            for (const size_t member : members) {
                const CallGraph::Node& node = graph_.nodes[member];
                add_row(columns, {{""},
                                  {""},
                                  figure(cost(node.self)),
                                  figure(cost(node.total) - cost(node.self)),
                                  calls_text(node.calls),
                                  "    " + label(member)});
            }
            columns.add_lines(rule(style_));
        }
    }

    const Selection& selection_;
    CallGraph graph_;
    double limit_;
    const Style& style_;
    std::vector<size_t> order_;
    std::vector<size_t> indexes_;
    size_t hidden_ = 0;
};

}  // namespace

std::string gprof_text(const Selection& selection, double limit, const Style& style) {
    return GprofWriter(selection, limit, style).write();
}

std::string arcs_text(const Selection& selection, double limit, const Style& style) {
    const CallGraph graph = analysis::call_graph(selection);
    const bool has_calls = selection.profile().counts_calls;
    Columns columns(style);
    columns.add_column("Samples", Align::right);
    columns.add_column("Share", Align::right);
    if (has_calls) columns.add_column("Calls", Align::right);
    columns.add_column("Image", Align::left);
    columns.add_column("Symbol", Align::left);
    columns.add_lines(rule(style));
    size_t hidden = 0;
    const auto add = [&](const analysis::Amount& amount, double whole, const std::optional<double>& calls,
                         const CallGraph::Node& node, std::string_view indent, std::string_view suffix = "") {
        const double percent = whole > 0 ? 100 * amount.weight / whole : 0;
        if (percent < limit) return static_cast<void>(++hidden);
        const Ink ink = indent.empty() ? Ink::bold : Ink::plain;
        std::vector<Columns::Cell> cells{{format_count(amount.samples), ink}, {format_percent(percent), ink}};
        if (has_calls) cells.emplace_back(calls_text(calls), ink);
        cells.emplace_back(selection.names.image(node.function).name, ink);
        cells.emplace_back(fmt::format("{}{}{}", indent, selection.names.brief(node.function), suffix), ink);
        columns.add_row(std::move(cells));
    };
    for (const size_t position : graph.by_self()) {
        const CallGraph::Node& node = graph.nodes[position];
        if (selection.percent(node.self.weight) < limit) {
            ++hidden;
            continue;
        }
        double from_callers = 0;
        for (const size_t arc : node.callers) from_callers += graph.arcs[arc].of_callee.total.weight;
        for (auto next = node.callers.rbegin(); next != node.callers.rend(); ++next) {
            const CallGraph::Arc& arc = graph.arcs[*next];
            add(arc.of_callee.total, from_callers, arc.calls, graph.nodes[arc.caller], "  ",
                arc.of_callee.total.weight == 0 && !arc.calls ? " [recursive]" : "");
        }
        add(node.self, selection.total.weight,
            node.calls ? std::optional(*node.calls + node.recursive_calls) : std::nullopt, node, "");
        auto next = node.callees.begin();
        const auto add_callees_above = [&](double weight) {
            for (; next != node.callees.end() && graph.arcs[*next].of_caller.total.weight > weight; ++next) {
                const CallGraph::Arc& arc = graph.arcs[*next];
                add(arc.of_caller.total, node.total.weight, arc.calls, graph.nodes[arc.callee], "  ");
            }
        };
        add_callees_above(node.self.weight);
        add(node.self, node.total.weight, std::nullopt, node, "  ", " [self]");
        add_callees_above(-1);
        columns.add_lines(rule(style));
    }
    return columns.finish() + footnotes(selection, graph, hidden, limit, style);
}

}  // namespace kprof::render
