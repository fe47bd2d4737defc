#pragma once

#include <deque>

#include "tui/tree_search.hpp"

namespace kprof::tui {

/// The lines of a table or of the tree: its rows, and under those that are open, their branches.
class Outline {
public:
    static constexpr size_t no_parent = SIZE_MAX;

    struct Line {
        u64 key = 0;
        /// Without a branch it is this row of the sheet.
        size_t row = 0;
        Branch* branch = nullptr;
        size_t parent = no_parent;
        u32 depth = 0;
        /// If above 0, it stands for that many of the lightest branches.
        u32 others = 0;
        bool can_open = false;
        bool is_open = false;
        /// A row tells only while it is open.
        bool is_recursive = false;
    };

    /// Except in the tree, only the rows that match the place's search are in it.
    Outline(Scene& scene, Place& place);

    [[nodiscard]] const Sheet& sheet() const { return sheet_; }
    [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }
    [[nodiscard]] size_t rows_found() const { return rows_.size(); }
    [[nodiscard]] std::optional<size_t> find(u64 key) const;

    void set_open(size_t line, bool is_open);
    /// Keeps what leads to the line open, whatever becomes of its weight.
    void pin(size_t line);
    /// Opens the tree along these keys of functions, and returns the key of the last line.
    u64 reveal(const std::vector<u64>& path);

private:
    void lay_out();
    /// Last first.
    void push_branches(const std::vector<Branch*>& branches, size_t parent, std::vector<Line>& waiting);
    [[nodiscard]] bool is_open(u64 key, bool by_default) const;
    [[nodiscard]] bool is_recursive(const Branch& branch) const;

    Scene& scene_;
    Place& place_;
    bool is_tree_;
    Sheet sheet_;
    /// With their keys.
    std::vector<std::pair<size_t, u64>> rows_;
    std::vector<Line> lines_;
    std::deque<Branch> sums_of_others_;
};

}  // namespace kprof::tui
