#include <fmt/format.h>

#include <numeric>

#include "analysis/call_graph.hpp"
#include "analysis/call_paths.hpp"
#include "analysis/table.hpp"
#include "analysis/tree.hpp"
#include "profile/interner.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"

namespace kprof::analysis {
namespace {

const CallGraph::Node& node_named(const CallGraph& graph, const FunctionNames& names, const std::string& name) {
    return *std::find_if(graph.nodes.begin(), graph.nodes.end(),
                         [&](const CallGraph::Node& node) { return names.full(node.function) == name; });
}

std::vector<std::string> outline(const Tree& tree, const FunctionNames& names) {
    std::vector<std::string> lines;
    for (const TreeNode& node : tree)
        lines.push_back(
            fmt::format("{}{} {}", std::string(node.depth, '.'), names.full(node.function), node.total.weight));
    return lines;
}

Tree caller_tree(const FunctionNames& names, std::span<const Sample* const> samples, double least_weight) {
    std::vector<CallPaths::Start> starts;
    for (const Sample* sample : samples) starts.push_back({sample, sample->stack});
    CallPaths paths(names, CallPaths::Direction::to_roots, Recursion::fold);
    paths.load(starts);
    Tree tree;
    paths.visit_tree(least_weight, 1, [&tree](const CallPaths::Node& node) { tree.push_back(node); });
    return tree;
}

}  // namespace

TEST_CASE("recursion is counted once in every inclusive figure") {
    const Profile profile = test::profile_of(
        {{"main;even;odd;even;leaf", 30}, {"main;even;odd", 10}, {"main;walk;walk;walk", 20}, {"main", 40}});
    const FunctionNames names(profile);
    const Selection selection = select(names);
    const Table table(selection, {SortKey::symbol}, true);
    std::map<std::string, double> totals;
    for (const Row& row : table.rows()) totals[table.cell(row, SortKey::symbol)] = row.total.weight;
    CHECK(totals ==
          std::map<std::string, double>{{"main", 100}, {"even", 40}, {"odd", 40}, {"leaf", 30}, {"walk", 20}});
    CHECK(outline(CallTree(names, selection.samples, Recursion::fold).nodes(), names) ==
          std::vector<std::string>{"main 100", ".even 40", "..odd 40", "...even 30", "....leaf 30", ".walk 20"});
    CHECK(node_named(call_graph(selection), names, "even").total.weight == 40);
}

TEST_CASE("a caller tree splits where the callers differ") {
    const Profile profile = test::profile_of({{"main;a;hot;hot", 30}, {"main;b;hot", 60}, {"main;rare;hot", 1}});
    const FunctionNames names(profile);
    CHECK(outline(caller_tree(names, select(names).samples, 5), names) ==
          std::vector<std::string>{"b 60", ".main 60", "a 30", ".main 30"});
}

TEST_CASE("a caller tree folds a cycle, but not code that has no name") {
    const Profile profile =
        test::profile_of({{"main;a;b;a;b;a;hot", 30}, {"main;a;hot", 20}, {"top;?;kept;?;hot", 10}});
    const FunctionNames names(profile);
    CHECK(outline(caller_tree(names, select(names).samples, 0), names) ==
          std::vector<std::string>{"a 50", ".main 50", "[unknown] 10", ".kept 10", "..[unknown] 10", "...top 10"});
}

TEST_CASE("a window selects the same from samples that kept their times as it does while reading") {
    std::mt19937_64 random(4);
    Profile whole = test::random_profile(random, 200);
    whole.events[1].kind = EventKind::waiting;
    for (Sample& sample : whole.samples) sample.weight *= 4000;
    for (const char* event : {"cpu-clock", "faults"}) {
        const Query query{.event = event, .window = Window{50'500, 120'000}};
        Profile summed = whole;
        summed.samples.clear();
        Tally tally(summed, query.detail_to_read());
        for (const Sample& sample : whole.samples) tally.add(sample);
        const FunctionNames names(whole);
        const FunctionNames summed_names(summed);
        CHECK(select(names, query).total.weight == select(summed_names, query).total.weight);
        CHECK(select(names, query).total.weight < select(names, {.event = event}).total.weight);
        CHECK(!test::error_of([&] { select(summed_names, {.window = Window{1, 2}}); }).empty());
    }
}

TEST_CASE("without stacks, time goes to callers in proportion to their calls, and round a cycle only once") {
    Profile profile = test::profile_of({{"leaf", 80},
                                        {"ping", 10},
                                        {"pong", 10},
                                        {"main;ping", 1},
                                        {"ping;pong", 9},
                                        {"pong;ping", 8},
                                        {"pong;leaf", 3},
                                        {"main;leaf", 1}});
    profile.events.push_back(Event::counted_calls());
    for (Sample& calls : std::span(profile.samples).subspan(3)) calls.event = 1;
    const FunctionNames names(profile);
    const CallGraph graph = call_graph(select(names));
    CHECK(node_named(graph, names, "pong").total.weight == 70);
    CHECK(node_named(graph, names, "pong").cycle == 1);
    CHECK(node_named(graph, names, "main").total.weight == 100);
}

TEST_CASE("functions that only share a name stay apart") {
    Profile profile = test::profile_of({});
    Interner interner(profile);
    for (const u64 start : {0x100U, 0x200U}) {
        profile.samples.push_back(
            {.stack = interner.stack(empty_stack, interner.frame({.function = interner.function(1, "helper", start)})),
             .weight = 1});
    }
    const FunctionNames names(profile);
    const Selection selection = select(names);
    CHECK(Table(selection, {SortKey::image, SortKey::symbol}).rows().size() == 2);
}

TEST_CASE("rows add up to the totals in every view") {
    std::mt19937_64 random(3);
    for (int round = 0; round < 30; ++round) {
        const Profile profile = test::random_profile(random, 200);
        const FunctionNames names(profile);
        const Selection selection = select(names);
        const auto sum = [](const auto& items, const auto& weight_of) {
            return std::accumulate(items.begin(), items.end(), 0.0,
                                   [&](double total, const auto& item) { return total + weight_of(item); });
        };
        const auto self = [](const auto& item) { return item.self.weight; };
        for (const char* keys : {"symbol", "comm,image", "tid,cpu,space", "srcline,address", "pid"}) {
            REQUIRE(sum(Table(selection, SortKeys::parse(keys).keys, round % 2 == 0).rows(), self) ==
                    profile.events[0].weight);
        }
        REQUIRE(sum(CallTree(names, selection.samples, Recursion::fold).nodes(), self) == profile.events[0].weight);
        const CallGraph graph = call_graph(selection);
        REQUIRE(sum(graph.nodes, self) == profile.events[0].weight);
        for (const CallGraph::Node& node : graph.nodes) {
            REQUIRE(node.self.weight +
                        sum(node.callees, [&](u32 arc) { return graph.arcs[arc].of_caller.total.weight; }) ==
                    node.total.weight);
        }
    }
}

}  // namespace kprof::analysis
