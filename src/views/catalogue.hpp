#pragma once

#include <span>

#include "analysis/table.hpp"
#include "views/view.hpp"

namespace kprof::views {

/// People get titles, short names and no crumbs; programs get keys, full names and everything.
enum class Audience { people, programs };

/// What goes under each row of the flat view, in perf's terms.
struct CallGraphOptions {
    enum class Type { graph, fractal, flat, folded };
    enum class Value { percent, count, period };

    Type type = Type::graph;
    Value value = Value::percent;
    /// perf's order "caller": from the roots down rather than from the row up.
    bool from_callers = false;
};

struct Options {
    Audience audience = Audience::people;
    /// Empty for the view's own.
    std::vector<analysis::SortKey> keys;
    std::vector<std::string> fields;
    /// The field that the samples are weighted by, if any.
    std::string weight;
    bool children = false;
    std::optional<CallGraphOptions> call_graph;
    /// In percent: of rows, and of the branches of trees.
    std::optional<double> limit;
    std::optional<double> branch_limit;
    /// For a view that picks functions: by FunctionId, those to show. Empty for all.
    std::vector<bool> picked;
    /// Of the terminal, or 0 where lines aren't cut.
    size_t width = 0;

    [[nodiscard]] bool for_people() const { return audience == Audience::people; }
    [[nodiscard]] double least_branch() const { return branch_limit.value_or(limit.value_or(for_people() ? 0.5 : 0)); }
};

struct Kind {
    std::string_view name;
    std::string_view summary;
    View (*make)(const analysis::Selection&, const Options&);
    /// It shows functions with what they call, so -S and -d pick among those rather than among samples.
    bool picks_functions = false;
    /// It charges each sample to one function, which for a wait is not the innermost.
    bool shows_self_cost = false;
    /// It shows one event, over time.
    bool is_over_time = false;
    bool is_of_timed_calls = false;
};

/// The first is the flat view, whose table "rows" JSON has beside any other.
std::span<const Kind> catalogue();

View flat_view(const analysis::Selection& selection, const Options& options);
View arcs_view(const analysis::Selection& selection, const Options& options);

}  // namespace kprof::views
