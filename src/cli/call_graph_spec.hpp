#pragma once

#include <string>

#include "views/catalogue.hpp"

namespace kprof::cli {

/// Whether a word is perf's description of a call graph, such as "graph,0.5,caller".
bool is_call_graph_spec(const std::string& word);

/// Sets the call graph and its limit. Returns the parts that kprof has no use for.
std::vector<std::string> apply_call_graph_spec(const std::string& spec, views::Options& options);

}  // namespace kprof::cli
