#include "tui/flame_layout.hpp"

namespace kprof::tui {

FlameLayout::FlameLayout(Scene& scene, const std::vector<u64>& zoom, size_t side, size_t columns)
    : scene_(scene), side_(side) {
    const auto width = static_cast<double>(columns);
    boxes_.push_back({.branch = &scene.forest().whole(), .width = width});
    for (const u64 key : zoom) {
        const std::vector<Branch*>& next = scene.forest().open(*boxes_.back().branch);
        const auto found = std::find_if(next.begin(), next.end(),
                                        [&](const Branch* each) { return scene.key_of(each->function) == key; });
        if (found == next.end()) break;
        boxes_.push_back({*found, zoomed_, zoomed_ + 1, 0, width});
        ++zoomed_;
    }
    for (size_t box = zoomed_; box < boxes_.size(); ++box) {
        if (boxes_[box].branch != nullptr && boxes_[box].branch->leads_on) add_children(box);
    }
}

void FlameLayout::add_children(size_t parent) {
    const Box above = boxes_[parent];
    const auto weight = [this](const Branch* branch) { return std::abs(branch->total.at(side_)); };
    const std::vector<Branch*>& children = scene_.forest().open(*above.branch);
    // With weights of both signs, the parts can be more than the whole.
    double sum = 0;
    for (const Branch* child : children) sum += weight(child);
    if (sum == 0) return;
    const double scale = above.width / std::max(sum, weight(above.branch));
    std::vector<std::pair<std::pair<std::string, u64>, Branch*>> wide;
    for (Branch* child : children) {
        if (weight(child) * scale >= 1)
            wide.push_back({{scene_.topic_of(child->function).name, scene_.key_of(child->function)}, child});
    }
    std::sort(wide.begin(), wide.end());
    double start = above.start;
    for (const auto& [name, child] : wide)
        start += boxes_.emplace_back(Box{child, parent, above.depth + 1, start, weight(child) * scale}).width;
    const Box narrow{nullptr, parent, above.depth + 1, start, std::max(above.start + sum * scale - start, 0.0)};
    if (wide.size() < children.size() && narrow.until() > narrow.from()) boxes_.push_back(narrow);
}

std::vector<u64> FlameLayout::path_of(size_t box) const {
    std::vector<u64> path;
    for (; box != 0; box = boxes_[box].parent) path.push_back(scene_.key_of(boxes_[box].branch->function));
    std::reverse(path.begin(), path.end());
    return path;
}

size_t FlameLayout::follow(const std::vector<u64>& path) const {
    size_t last = 0;
    for (size_t box = 1; box < boxes_.size(); ++box) {
        const Box& each = boxes_[box];
        if (each.parent == last && each.branch != nullptr && each.depth <= path.size() &&
            scene_.key_of(each.branch->function) == path[each.depth - 1])
            last = box;
    }
    return last;
}

std::optional<size_t> FlameLayout::widest_below(size_t box) const {
    std::optional<size_t> widest;
    for (size_t other = box + 1; other < boxes_.size() && boxes_[other].parent <= box; ++other) {
        const Box& each = boxes_[other];
        if (each.parent == box && each.branch != nullptr && (!widest || each.width > boxes_[*widest].width))
            widest = other;
    }
    return widest;
}

std::optional<size_t> FlameLayout::at(size_t depth, size_t column) const {
    for (size_t box = 0; box < boxes_.size(); ++box) {
        const Box& each = boxes_[box];
        if (each.depth == depth && each.from() <= column && column < each.until())
            return each.branch != nullptr ? box : each.parent;
    }
    return std::nullopt;
}

}  // namespace kprof::tui
