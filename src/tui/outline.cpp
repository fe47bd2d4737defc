#include "tui/outline.hpp"

#include "base/hash_map.hpp"
#include "base/text.hpp"

namespace kprof::tui {
namespace {

/// Of a row's callers, and of its callees, so that the next row stays near.
constexpr size_t most_neighbours = 5;
/// The tree opens by itself where a branch has this much of the whole.
constexpr double open_share = 0.1;

u64 key_below(u64 parent, u64 function, Towards towards) {
    return mix(mix(parent + static_cast<u64>(towards) + 2) + function) | 1;
}

}  // namespace

Outline::Outline(Scene& scene, Place& place)
    : scene_(scene), place_(place), is_tree_(place.view == View::tree), sheet_(scene.sheet(place)) {
    const bool by_function = sheet_.function && !place.search.empty();
    const std::vector<bool> functions = by_function ? scene.search(place.search) : std::vector<bool>();
    const std::string lower = lower_case(place.search);
    for (size_t row = 0; row < sheet_.rows; ++row) {
        const auto has_topic = [&lower](const Topic& topic) {
            return has_text(topic.name, lower) ||
                   (topic.tid >= 0 && (lower == std::to_string(topic.tid) || lower == std::to_string(topic.pid)));
        };
        if (lower.empty() || (by_function ? functions[sheet_.function(row)] : has_topic(sheet_.topic(row))))
            rows_.emplace_back(row, sheet_.key(row));
    }
    lay_out();
}

bool Outline::is_open(u64 key, bool by_default) const {
    const auto chosen = place_.opened.find(key);
    return chosen != place_.opened.end() ? chosen->second : by_default;
}

/// Code without a name may be any number of functions.
bool Outline::is_recursive(const Branch& branch) const {
    return branch.is_recursive && scene_.topic_of(branch.function).name != unknown_name;
}

void Outline::push_branches(const std::vector<Branch*>& branches, size_t parent, std::vector<Line>& waiting) {
    if (branches.empty()) return;
    const Line above = parent != no_parent ? lines_[parent] : Line();
    const u32 depth = parent != no_parent ? above.depth + 1 : 0;
    const Towards towards = branches.front()->towards;
    size_t shown = branches.size();
    if (const u64 key = key_below(above.key, 0, towards);
        !is_tree_ && shown > most_neighbours + 1 && !is_open(key, false)) {
        shown = most_neighbours;
        Branch& sum = sums_of_others_.emplace_back();
        sum.towards = towards;
        sum.is_of_self = branches.front()->is_of_self;
        for (const Branch* other : std::span(branches).subspan(shown))
            sum.total = {sum.total[0] + other->total[0], sum.total[1] + other->total[1]};
        waiting.push_back({key, 0, &sum, parent, depth, static_cast<u32>(branches.size() - shown), true});
    }
    while (shown-- > 0) {
        Branch* branch = branches[shown];
        const u64 key = key_below(above.key, scene_.key_of(branch->function), towards);
        // A chain without a fork opens as one.
        const bool goes_on = branches.size() == 1 && above.branch != nullptr;
        const bool is_heavy = is_tree_ && branch->size() >= open_share * scene_.forest().whole().size();
        waiting.push_back({key, 0, branch, parent, depth, 0, branch->leads_on,
                           branch->leads_on && is_open(key, goes_on || is_heavy), is_recursive(*branch)});
    }
}

void Outline::lay_out() {
    lines_.clear();
    sums_of_others_.clear();
    std::vector<Line> waiting;
    const auto add_waiting = [&] {
        while (!waiting.empty()) {
            const Line line = lines_.emplace_back(waiting.back());
            waiting.pop_back();
            if (line.is_open) push_branches(scene_.forest().open(*line.branch), lines_.size() - 1, waiting);
        }
    };
    if (is_tree_) push_branches(scene_.forest().open(scene_.forest().whole()), no_parent, waiting);
    add_waiting();
    for (const auto& [row, key] : rows_) {
        const bool can_open = static_cast<bool>(sheet_.neighbours);
        lines_.push_back({.key = key, .row = row, .can_open = can_open, .is_open = can_open && is_open(key, false)});
        if (!lines_.back().is_open) continue;
        lines_.back().is_recursive = is_recursive(scene_.forest().total_of(sheet_.function(row), Towards::callees));
        for (const Towards towards : {Towards::callees, Towards::callers})
            push_branches(sheet_.neighbours(row, towards), lines_.size() - 1, waiting);
        add_waiting();
    }
}

std::optional<size_t> Outline::find(u64 key) const {
    const auto found = std::find_if(lines_.begin(), lines_.end(), [key](const Line& line) { return line.key == key; });
    return found != lines_.end() ? std::optional(static_cast<size_t>(found - lines_.begin())) : std::nullopt;
}

void Outline::set_open(size_t line, bool is_open) {
    place_.opened[lines_[line].key] = is_open;
    lay_out();
}

void Outline::pin(size_t line) {
    while ((line = lines_[line].parent) != no_parent) place_.opened[lines_[line].key] = true;
}

u64 Outline::reveal(const std::vector<u64>& path) {
    u64 key = 0;
    for (const u64 function : path) {
        if (key != 0) place_.opened[key] = true;
        key = key_below(key, function, Towards::callees);
    }
    lay_out();
    return key;
}

}  // namespace kprof::tui
