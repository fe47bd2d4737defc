#include "views/row_paths.hpp"

#include <fmt/format.h>

#include "analysis/call_paths.hpp"
#include "views/fields.hpp"

namespace kprof::views {
namespace {

using analysis::Amount;
using analysis::CallPaths;
using analysis::Recursion;
using Direction = CallPaths::Direction;
using GraphType = CallGraphOptions::Type;

/// The frames of the samples that each row stands for.
class RowStarts {
public:
    RowStarts(std::shared_ptr<const analysis::Table> table, size_t shown, double least_percent, Direction direction)
        : table_(std::move(table)),
          heavy_(std::min(shown, table_->count_above(least_percent))),
          least_weight_(least_percent / 100 * selection().size()) {
        // A command's or an image's outermost frame is mostly the root, which has no callers to tell of.
        using Frames = analysis::Table::Frames;
        const bool is_outermost = table_->has_rows_of_functions() || direction == Direction::to_leaves;
        if (table_->inclusive()) places_ = table_->places(heavy_, is_outermost ? Frames::outermost : Frames::innermost);
    }

    [[nodiscard]] const analysis::Selection& selection() const { return table_->selection(); }
    [[nodiscard]] bool rows_are_functions() const { return table_->has_rows_of_functions(); }
    [[nodiscard]] double least_weight() const { return least_weight_; }

    /// None for a row that is too light to have a branch worth showing.
    [[nodiscard]] std::vector<CallPaths::Start> of(size_t row) const {
        std::vector<CallPaths::Start> starts;
        if (row >= heavy_) return starts;
        if (table_->inclusive()) {
            starts.reserve(places_[row].size());
            for (const analysis::Place& place : places_[row])
                starts.push_back({selection().samples[place.sample], place.stack});
        } else {
            starts.reserve(table_->rows()[row].samples.size());
            for (const Sample* sample : table_->rows()[row].samples) starts.push_back({sample, sample->stack});
        }
        return starts;
    }

private:
    std::shared_ptr<const analysis::Table> table_;
    size_t heavy_;
    double least_weight_;
    std::vector<std::vector<analysis::Place>> places_;
};

struct PathLine {
    FunctionId function = 0;
    Amount amount;
    double parent_weight = 0;
    bool recursive = false;
    /// A whole chain, in place of the function.
    std::string chain;
};

/// For people: the one figure that the options choose.
Fields<PathLine> path_figure(const analysis::Selection& selection, const Options& options) {
    Fields<PathLine> fields(selection, options);
    const CallGraphOptions graph = options.call_graph.value_or(CallGraphOptions());
    if (graph.value == CallGraphOptions::Value::count)
        return fields.add("", "Samples", Column::Type::number,
                          [](const PathLine& line) { return line.amount.samples; });
    if (graph.value == CallGraphOptions::Value::period)
        return fields.add("", "Weight", Column::Type::number, [](const PathLine& line) { return line.amount.weight; });
    if (graph.type != GraphType::fractal)
        return fields.add_percent("", "Share", Column::Type::share, &PathLine::amount);
    return fields.add("", "Share", Column::Type::share, [](const PathLine& line) {
        return line.parent_weight != 0 ? 100 * line.amount.weight / line.parent_weight : 0;
    });
}

Fields<PathLine> branch_fields(const analysis::Selection& selection, const Options& options) {
    Fields<PathLine> fields = path_figure(selection, options);
    fields.add("", "Function", Column::Type::text, [&names = selection.names](const PathLine& line) {
        return Label{names.label(line.function) + (line.recursive ? " [recursive]" : ""),
                     names.image(line.function).space};
    });
    fields.add_function("", "", &PathLine::function).add_amount("", &PathLine::amount);
    return fields.add("recursive", "", Column::Type::text,
                      [](const PathLine& line) { return line.recursive ? Cell(true) : Cell(); });
}

Children tree_of_paths(const std::shared_ptr<const RowStarts>& starts, Direction direction, const Options& options) {
    const Fields<PathLine> fields = branch_fields(starts->selection(), options);
    const auto paths = std::make_shared<CallPaths>(starts->selection().names, direction, Recursion::fold);
    const auto rows = [=, for_people = options.for_people()](size_t parent, const Visit& visit) {
        paths->load(starts->of(parent));
        // The row has named the function already, but not that it is recursive.
        const bool repeats_row = direction == Direction::from_roots || (for_people && paths->starts_recursively()) ||
                                 (direction == Direction::to_leaves && !starts->rows_are_functions());
        Row row;
        paths->visit_tree(starts->least_weight(), repeats_row ? 0 : 1, [&](const CallPaths::Node& node) {
            row.depth = node.depth;
            row.is_last = node.is_last;
            visit(fields.fill(row, {node.function, node.total, node.parent_weight, node.recursive}));
            ++row.id;
        });
    };
    const char* key = direction == Direction::to_roots    ? "callers"
                      : direction == Direction::to_leaves ? "callees"
                                                          : "paths";
    return {key, Children::Shape::branches, fields.columns(), rows};
}

/// Each whole stack as a branch of its own.
Children separate_paths(const std::shared_ptr<const RowStarts>& starts, Direction direction, const Options& options) {
    const Fields<PathLine> fields = branch_fields(starts->selection(), options);
    const auto paths = std::make_shared<CallPaths>(starts->selection().names, direction, Recursion::keep);
    const auto rows = [=](size_t parent, const Visit& visit) {
        paths->load(starts->of(parent));
        Row row;
        paths->visit_chains(starts->least_weight(),
                            [&](std::span<const CallPaths::Step> steps, const Amount& amount, bool is_last) {
                                for (row.depth = 0; row.depth < steps.size(); ++row.depth, ++row.id) {
                                    row.is_last = is_last || row.depth > 0;
                                    visit(fields.fill(row, {steps[row.depth].function, amount}));
                                }
                            });
    };
    return {"stacks", Children::Shape::branches, fields.columns(), rows};
}

/// Each whole stack on one line.
Children folded_paths(const std::shared_ptr<const RowStarts>& starts, Direction direction, const Options& options) {
    const analysis::FunctionNames& names = starts->selection().names;
    Fields<PathLine> fields = path_figure(starts->selection(), options);
    fields.add("stack", "Stack", Column::Type::text, [](const PathLine& line) { return Label{line.chain}; })
        .add_amount("", &PathLine::amount);
    const auto paths = std::make_shared<CallPaths>(names, direction, Recursion::keep);
    const auto rows = [=, &names, for_people = options.for_people()](size_t parent, const Visit& visit) {
        paths->load(starts->of(parent));
        Row row;
        paths->visit_chains(starts->least_weight(), [&](std::span<const CallPaths::Step> steps, const Amount& amount,
                                                        bool /*is_last*/) {
            PathLine line{.amount = amount};
            for (const CallPaths::Step step : steps) {
                std::string name = for_people ? names.label(step.function) : names.full(step.function);
                std::replace(name.begin(), name.end(), ';', ':');
                line.chain.append(line.chain.empty() ? "" : ";").append(name);
            }
            visit(fields.fill(row, line));
            ++row.id;
        });
    };
    return {"stacks", Children::Shape::lines, fields.columns(), rows};
}

bool shows_whole_stacks(const CallGraphOptions& graph) {
    return graph.type == GraphType::flat || graph.type == GraphType::folded;
}

}  // namespace

std::vector<Children> paths_of_rows(const std::shared_ptr<const analysis::Table>& table, size_t shown,
                                    const Options& options) {
    const CallGraphOptions graph = options.call_graph.value_or(CallGraphOptions());

    const Direction direction = !graph.from_callers ? Direction::to_roots
                                : options.children  ? Direction::to_leaves
                                                    : Direction::from_roots;
    const auto make = !shows_whole_stacks(graph)                              ? tree_of_paths
                      : graph.type == GraphType::flat && options.for_people() ? separate_paths
                                                                              : folded_paths;
    const auto starts = [&](Direction towards) {
        return std::make_shared<const RowStarts>(table, shown, options.least_branch(), towards);
    };
    std::vector<Children> lists;
    if (!options.for_people() && (graph.from_callers || shows_whole_stacks(graph)))
        lists.push_back(tree_of_paths(starts(Direction::to_roots), Direction::to_roots, options));
    lists.push_back(make(starts(direction), direction, options));
    return lists;
}

std::vector<std::string> notes_on_paths(const Options& options) {
    const CallGraphOptions graph = options.call_graph.value_or(CallGraphOptions());
    const bool shows_callees = graph.from_callers && options.children;
    std::vector<std::string> notes;
    if (shows_callees) notes.emplace_back("Under each row is what it calls.");
    if (graph.type == GraphType::fractal) notes.emplace_back("A branch's percentage is of the one that it leaves.");
    if (options.least_branch() > 0) {
        notes.push_back(fmt::format("Any {} that bring less than {}% are left out; `-g 0` shows them all.",
                                    shows_whole_stacks(graph) ? "stacks"
                                    : shows_callees           ? "callees"
                                                              : "callers",
                                    options.least_branch()));
    }
    return notes;
}

}  // namespace kprof::views
