#pragma once

#include "tui/scene.hpp"

namespace kprof::tui {

/// The boxes of a flame graph that are at least a column wide, from the root down. Siblings go by name, so that they
/// keep their order while a live graph changes.
class FlameLayout {
public:
    struct Box {
        /// Null for the branches that are too narrow, together.
        Branch* branch = nullptr;
        size_t parent = 0;
        size_t depth = 0;
        /// In columns.
        double start = 0;
        double width = 0;

        [[nodiscard]] size_t from() const { return static_cast<size_t>(std::lround(start)); }
        [[nodiscard]] size_t until() const { return static_cast<size_t>(std::lround(start + width)); }
    };

    /// `zoom` is followed as far as it leads. The widths are those of `side`.
    FlameLayout(Scene& scene, const std::vector<u64>& zoom, size_t side, size_t columns);

    /// By depth, and then from the left. The first is of the whole.
    [[nodiscard]] const std::vector<Box>& boxes() const { return boxes_; }
    [[nodiscard]] size_t columns() const { return static_cast<size_t>(boxes_.front().width); }
    /// The last of those that the zoom gives the whole width.
    [[nodiscard]] size_t zoomed() const { return zoomed_; }

    [[nodiscard]] std::vector<u64> path_of(size_t box) const;
    /// The last box along the path.
    [[nodiscard]] size_t follow(const std::vector<u64>& path) const;
    [[nodiscard]] std::optional<size_t> widest_below(size_t box) const;
    [[nodiscard]] std::optional<size_t> at(size_t depth, size_t column) const;

private:
    void add_children(size_t parent);

    Scene& scene_;
    size_t side_;
    std::vector<Box> boxes_;
    size_t zoomed_ = 0;
};

}  // namespace kprof::tui
