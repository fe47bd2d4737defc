#pragma once

#include "analysis/call_graph.hpp"
#include "views/catalogue.hpp"

/// What the two views of the call graph share.
namespace kprof::views {

/// A function's row, between those of its callers and its callees.
struct Block {
    Row row;
    std::vector<Row> callers;
    std::vector<Row> callees;
};

/// `related` are the columns of callers and callees. People need them to be as many as the others. Each block is made
/// when it is visited, since all of them at once would take ten times the memory of the profile.
Table table_of_blocks(std::vector<Column> columns, const std::vector<Column>& related, size_t count,
                      std::function<Block(size_t)> make);

/// Those of the positions in `graph.nodes` that the options pick.
std::vector<size_t> picked_nodes(const analysis::CallGraph& graph, std::vector<size_t> positions,
                                 const analysis::Selection& selection, const Options& options);

/// What qualifies the figures, and how many rows the limit hid.
std::vector<std::string> call_graph_notes(const analysis::CallGraph& graph, const analysis::Selection& selection,
                                          const Options& options, size_t hidden);

}  // namespace kprof::views
