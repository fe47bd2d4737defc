#include <fmt/format.h>

#include "analysis/process_tree.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "views/fields.hpp"

namespace kprof::views {
namespace {

using analysis::in_seconds;
using Node = analysis::ProcessNode;

bool names_a_file(std::string_view word) {
    const std::string_view name = base_name(word);
    const size_t dot = name.rfind('.');
    return !word.starts_with('-') && word.find_first_of(" =") == std::string_view::npos && dot != 0 &&
           dot < name.size() - 1 && std::isalpha(static_cast<unsigned char>(name[dot + 1])) != 0;
}

/// A compiler's options push its file off the line. Where that would happen, only the names of files are kept.
void abridge(std::vector<std::string>& words, size_t room) {
    const auto first_file = std::find_if(words.begin() + 1, words.end(), names_a_file);
    if (first_file == words.end() || display_width(Words{{{words.begin(), first_file + 1}}}.quoted()) < room) return;
    std::vector<std::string> kept{words.front(), "…"};
    for (auto word = first_file; word != words.end() && kept.size() < room; ++word) {
        const std::string name(base_name(*word));
        if (names_a_file(*word) && std::count(kept.begin(), kept.end(), name) == 0) kept.push_back(name);
    }
    words = std::move(kept);
}

Label command_line(const Node& node, size_t width) {
    // At most what the figures and the indentation take.
    const size_t used = 42 + 2 * std::min<size_t>(node.depth, 20);
    const ProcessLife& life = node.life;
    const std::string marks = fmt::format("{}{}", life.began_earlier ? "<" : "", life.ended_later ? ">" : "");
    Words words{life.arguments.copy()};
    // The folder would push the arguments off the line.
    if (words.list && !words.list->empty() && !contains(words.list->front(), " "))
        words.list->front() = std::string(base_name(words.list->front()));
    if (words.list && !words.list->empty() && width != 0) abridge(*words.list, std::max(width, used + 8) - used);
    return {fmt::format("{}{}{}{}", std::string(std::min<u32>(node.depth, 20), ' '), marks, marks.empty() ? "" : " ",
                        words.list ? words.quoted() : fmt::format("[{}]", life.comm))};
}

Fields<Node> process_fields(const analysis::Selection& selection, const Options& options) {
    using Type = Column::Type;
    const std::vector<Event>& events = selection.profile().events;
    const bool knows_cpu_time =
        !selection.profile().processes.empty() || std::any_of(events.begin(), events.end(), [](const Event& event) {
            return event.follows_cpu_time() && event.is_time();
        });
    Fields<Node> fields(selection, options);
    fields.add("pid", "PID", Type::number, [](const Node& node) { return static_cast<double>(node.life.pid); })
        .add("ppid", "", Type::number, [](const Node& node) { return static_cast<double>(node.life.parent); })
        .add("comm", "", Type::text, [](const Node& node) { return Label{node.life.comm}; })
        .add("argv", "", Type::text, [](const Node& node) { return Words{node.life.arguments.copy()}; });
    fields.add("start", "Start", Type::number, [](const Node& node) { return in_seconds(node.life.start); })
        .with_decimals(3);
    fields.add("end", "End", Type::number, [](const Node& node) { return in_seconds(node.life.end); }).with_decimals(3);
    if (knows_cpu_time)
        fields.add("cpu", "CPU", Type::number, [](const Node& node) { return in_seconds(node.life.cpu_time); })
            .with_decimals(3);
    return fields.add_percent("", "Self", Type::share, &Node::amount)
        .add("", "Command", Type::text, [width = options.width](const Node& node) { return command_line(node, width); })
        .add("began_earlier", "", Type::text, [](const Node& node) { return node.life.began_earlier; })
        .add("ended_later", "", Type::text, [](const Node& node) { return node.life.ended_later; })
        .add_amount("", &Node::amount);
}

/// Takes out the processes below the limit that have no descendant above it.
Table::Hidden hide_lesser(std::vector<Node>& nodes, const analysis::Selection& selection, double limit) {
    Table::Hidden hidden;
    std::vector<Node> kept;
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
        if (selection.percent(node->amount.size()) >= limit || (!kept.empty() && kept.back().depth > node->depth)) {
            kept.push_back(std::move(*node));
        } else {
            ++hidden.rows;
            hidden.amount += node->amount;
        }
    }
    nodes.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
    hidden.sentence = fmt::format("{} of the processes, below {}%, hidden: {:.2f}% in all.", hidden.rows, limit,
                                  selection.percent(hidden.amount.weight));
    return hidden;
}

}  // namespace

View processes_view(const analysis::Selection& selection, const Options& options) {
    std::vector<Node> nodes = analysis::process_tree(selection);
    const Table::Hidden hidden = hide_lesser(nodes, selection, options.limit.value_or(0));
    View view{.needs_no_samples = true};
    const auto has = [&nodes](const auto& test) {
        return std::any_of(nodes.begin(), nodes.end(),
                           [&test](const Node& node) { return std::invoke(test, node.life); });
    };
    if (options.for_people())
        view.notes.push_back(fmt::format("Times are in seconds. CPU, and Self of {}, are without a process's children.",
                                         selection.event().name));
    if (options.for_people() && selection.is_partial() && !selection.profile().processes.empty())
        view.notes.emplace_back("Self is of the selection, and the other figures are of a process's whole life.");
    if (selection.profile().processes.empty()) {
        view.warnings.add(
            "the processes are known only by their samples: the first is the start and the last the end, and "
            "they have no parents or arguments",
            selection.profile().is_of_parts() ? "`kprof record --wall` records them, without --rotate"
                                              : "`kprof record --wall` records them");
    } else if (options.for_people() && has([](const ProcessLife& life) { return !life.arguments; })) {
        view.notes.emplace_back(
            "A name in brackets has no arguments: they weren't kept, or it ended before they were read.");
    }
    if (options.for_people() && (has(&ProcessLife::began_earlier) || has(&ProcessLife::ended_later)))
        view.notes.emplace_back("< was there before the recording, and > still there after it.");
    view.tables.push_back(process_fields(selection, options).table("processes", std::move(nodes)));
    if (hidden.rows != 0) view.tables.front().hidden = hidden;
    return view;
}

}  // namespace kprof::views
