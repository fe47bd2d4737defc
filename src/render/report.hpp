#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/table.hpp"
#include "render/style.hpp"

namespace kprof::render {

enum class View { flat, tree, apps, arcs, gprof };

struct ReportOptions {
    View view = View::flat;
    /// Empty for the view's own.
    std::vector<analysis::SortKey> keys;
    bool children = false;
    bool callers = false;
    /// In percent: of rows, and of the branches of trees.
    std::optional<double> limit;
    std::optional<double> branch_limit;

    [[nodiscard]] double least_branch_in_text() const { return branch_limit.value_or(limit.value_or(0.5)); }
};

/// The heading and the view, for one event.
std::string report_text(const analysis::Selection& selection, const ReportOptions& options, const Style& style);
std::string report_json(const analysis::Selection& selection, const ReportOptions& options,
                        const std::vector<std::string>& warnings);
std::string report_csv(const analysis::Selection& selection, const ReportOptions& options);

/// What the heading says, a sentence to each fact.
std::vector<std::string> describe_selection(const analysis::Selection& selection);

/// The rows that every view has in JSON and CSV.
analysis::Table table_for(const analysis::Selection& selection, const ReportOptions& options);
/// How much the limit hides of the table, or "".
std::string describe_hidden(const analysis::Table& table, double limit);

// The bodies of the views that aren't tables.
std::string arcs_text(const analysis::Selection& selection, double limit, const Style& style);
std::string gprof_text(const analysis::Selection& selection, double limit, const Style& style);

}  // namespace kprof::render
