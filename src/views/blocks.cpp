#include "views/blocks.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace kprof::views {

namespace {

class LatestBlock {
public:
    explicit LatestBlock(std::function<Block(size_t)> make) : make_(std::move(make)) {}

    /// It is valid until another is asked for.
    const Block& at(size_t id) {
        if (std::exchange(id_, id) == id) return block_;
        block_ = make_(id);
        block_.row.id = id;
        block_.row.is_prominent = true;
        for (std::vector<Row>* rows : {&block_.callers, &block_.callees}) {
            for (size_t position = 0; position < rows->size(); ++position) (*rows)[position].id = position;
        }
        return block_;
    }

private:
    std::function<Block(size_t)> make_;
    size_t id_ = SIZE_MAX;
    Block block_;
};

}  // namespace

Table table_of_blocks(std::vector<Column> columns, const std::vector<Column>& related, size_t count,
                      std::function<Block(size_t)> make) {
    const auto latest = std::make_shared<LatestBlock>(std::move(make));
    const auto rows_in = [latest](std::vector<Row> Block::*list) {
        return [latest, list](size_t parent, const Visit& visit) {
            for (const Row& row : latest->at(parent).*list) visit(row);
        };
    };
    const auto rows = [latest, count](const Visit& visit) {
        for (size_t id = 0; id < count; ++id) visit(latest->at(id).row);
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
