#include "cli/call_graph_spec.hpp"

#include <map>

#include "cli/verb.hpp"

namespace kprof::cli {
namespace {

using views::CallGraphOptions;

/// Returns false for a word that sets nothing.
bool apply_word(std::string_view word, CallGraphOptions& graph) {
    using Type = CallGraphOptions::Type;
    using Value = CallGraphOptions::Value;
    const std::map<std::string_view, Type> types{
        {"graph", Type::graph}, {"fractal", Type::fractal}, {"flat", Type::flat}, {"folded", Type::folded}};
    const std::map<std::string_view, Value> values{
        {"percent", Value::percent}, {"count", Value::count}, {"period", Value::period}};
    if (types.contains(word)) graph.type = types.at(word);
    if (values.contains(word)) graph.value = values.at(word);
    if (word == "caller" || word == "callee") graph.from_callers = word == "caller";
    return types.contains(word) || values.contains(word) || word == "caller" || word == "callee" ||
           word == "function" || word == "none";
}

}  // namespace

bool is_call_graph_spec(const std::string& word) {
    const auto parts = split(word, ',');
    return !parts.empty() && std::all_of(parts.begin(), parts.end(), [](std::string_view part) {
        CallGraphOptions unused;
        return parse_real(part) || apply_word(part, unused) || part == "address" || part == "srcline" ||
               part == "branch";
    });
}

std::vector<std::string> apply_call_graph_spec(const std::string& spec, views::Options& options) {
    if (!spec.empty() && !is_call_graph_spec(spec)) fail("'{}' is not a percentage or perf's TYPE,PCT,ORDER", spec);
    CallGraphOptions graph = options.call_graph.value_or(CallGraphOptions());
    std::vector<std::string> unused;
    bool has_limit = false;
    for (const std::string& part : split_list(spec)) {
        if (parse_real(part) && !std::exchange(has_limit, true)) {
            options.branch_limit = percentage(part);
        } else if (!apply_word(part, graph)) {
            unused.push_back(part);
        }
    }
    options.call_graph = contains(spec, "none") ? std::nullopt : std::optional(graph);
    return unused;
}

}  // namespace kprof::cli
