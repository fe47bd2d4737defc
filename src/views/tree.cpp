#include "analysis/tree.hpp"

#include <fmt/format.h>

#include "views/fields.hpp"

namespace kprof::views {

View tree_view(const analysis::Selection& selection, const Options& options) {
    using analysis::TreeNode;
    const auto tree = std::make_shared<const analysis::CallTree>(
        selection.names, selection.samples, analysis::Recursion::fold, options.least_branch() / 100 * selection.size());
    double hidden = options.least_branch() > 0 ? selection.total.weight : 0;
    if (options.least_branch() > 0) tree->visit([&hidden](const TreeNode& node) { hidden -= node.self.weight; });

    Fields<TreeNode> fields(selection, options);
    fields.add_percent("", "Total", Column::Type::share, &TreeNode::total)
        .add_percent("", "Self", Column::Type::percent, &TreeNode::self)
        .add_samples("", "Samples", &TreeNode::total)
        .add_function("Image", "Function", &TreeNode::function)
        .add_amount("", &TreeNode::self)
        .add_amount("total_", &TreeNode::total);
    const auto rows = [tree, fields](const Visit& visit) {
        Row row;
        tree->visit([&](const TreeNode& node) {
            row.depth = node.depth;
            visit(fields.fill(row, node));
            ++row.id;
        });
    };
    View view{{{.key = "tree", .columns = fields.columns(), .rows = rows, .is_tree = true}}};
    warn_if_without_callers(view, selection);
    if (std::abs(selection.percent(hidden)) >= 1e-9)
        view.notes.push_back(fmt::format("Branches below {}% are hidden, {:.2f}% in all; -t 0 shows them.",
                                         options.least_branch(), selection.percent(hidden)));
    return view;
}

}  // namespace kprof::views
