#include "views/blocks.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace kprof::views {

Table table_of_blocks(std::vector<Column> columns, const std::vector<Column>& related, std::vector<Block> blocks) {
    for (size_t id = 0; id < blocks.size(); ++id) {
        blocks[id].row.id = id;
        blocks[id].row.is_prominent = true;
        for (std::vector<Row>* rows : {&blocks[id].callers, &blocks[id].callees}) {
            for (size_t position = 0; position < rows->size(); ++position) (*rows)[position].id = position;
        }
    }
    const auto kept = std::make_shared<const std::vector<Block>>(std::move(blocks));
    const auto rows_in = [kept](std::vector<Row> Block::*list) {
        return [kept, list](size_t parent, const Visit& visit) {
            for (const Row& row : (*kept)[parent].*list) visit(row);
        };
    };
    const auto rows = [kept](const Visit& visit) {
        for (const Block& block : *kept) visit(block.row);
    };
    return {.key = "functions",
            .columns = std::move(columns),
            .rows = rows,
            .children = {{"callers", Children::Shape::above, related, rows_in(&Block::callers)},
                         {"callees", Children::Shape::below, related, rows_in(&Block::callees)}}};
}

std::vector<size_t> picked_nodes(const analysis::CallGraph& graph, std::vector<size_t> positions,
                                 const analysis::Selection& selection, const Options& options) {
    if (options.picked.empty()) return positions;
    std::vector<bool> identities(options.picked.size());
    for (FunctionId id = 0; id < options.picked.size(); ++id) {
        if (options.picked[id]) identities[selection.names.identity(id)] = true;
    }
    std::erase_if(positions, [&](size_t position) { return !identities[graph.nodes[position].function]; });
    return positions;
}

std::vector<std::string> call_graph_notes(const analysis::CallGraph& graph, const analysis::Selection& selection,
                                          const Options& options, size_t hidden) {
    std::vector<std::string> notes;
    if (!options.picked.empty()) {
        const auto is_picked = [&](const analysis::CallGraph::Node& node) { return options.picked[node.function]; };
        notes.emplace_back(std::any_of(graph.nodes.begin(), graph.nodes.end(), is_picked)
                               ? "-S and -d pick the functions to show here, and leave no sample out of their figures."
                               : "No function that -S and -d pick is in the selected stacks.");
    }
    if (graph.estimated)
        notes.emplace_back("There are no stacks, so time is shared among callers in proportion to their calls.");
    if (selection.profile().losses.calls != 0) notes.emplace_back("Call counts are lower bounds.");
    if (hidden != 0)
        notes.push_back(fmt::format("{} below {}% hidden.", count_of(static_cast<double>(hidden), "row"),
                                    options.limit.value_or(0)));
    return notes;
}

}  // namespace kprof::views
