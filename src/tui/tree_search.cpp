#include "tui/tree_search.hpp"

#include "base/text.hpp"

namespace kprof::tui {

TreeSearch::TreeSearch(Scene& scene, const std::string& text) : scene_(scene) {
    if (text.empty()) return;
    matches_ = scene.search(text);
    occurrences_ = scene.forest().occurrences(matches_);
}

std::vector<u64> TreeSearch::advance(bool forwards) {
    const size_t count = occurrences_.size();
    if (count == 0) return {};
    position_ = forwards ? (position_.value_or(count - 1) + 1) % count : (position_.value_or(0) + count - 1) % count;
    std::vector<u64> path;
    for (const u32 function : scene_.forest().path_to(occurrences_[*position_]))
        path.push_back(scene_.key_of(function));
    return path;
}

std::string TreeSearch::summary() const {
    if (occurrences_.empty()) return matches_.empty() ? "" : "No match  Esc ends the search";
    analysis::CallForest::Weights sum{};
    for (const auto& occurrence : occurrences_) sum = {sum[0] + occurrence.total[0], sum[1] + occurrence.total[1]};
    return fmt::format("{}{}, {} in all  n next  N previous  Esc ends",
                       position_ ? fmt::format("{} of ", *position_ + 1) : "",
                       count_of(static_cast<double>(occurrences_.size()), "place"), scene_.describe(sum));
}

}  // namespace kprof::tui
