#pragma once

#include <array>
#include <map>

#include "analysis/query.hpp"

namespace kprof::tui {

/// Tab goes through those before `code`.
enum class View { functions, tree, flame, threads, images, code };
constexpr std::array<std::string_view, 6> view_names{"Functions", "Tree", "Flame", "Threads", "Images", "Code"};

struct Cursor {
    /// What it is on; 0 for nothing yet.
    u64 key = 0;
    size_t line = 0;
    size_t first_shown = 0;
    /// The user has put it there, so the screen follows it.
    bool is_held = false;
};

/// Where the user is, and so all that going back restores. It holds no ids, since those of a live profile don't last:
/// what is shown is known by keys that are made from its names.
struct Place {
    enum class Code { both, source, instructions };

    View view = View::functions;
    analysis::Query query;
    /// In a comparison: the flame graph has the old widths.
    bool by_total = false;
    /// What the timeline shows.
    Window strip;
    std::string search;
    /// Rows that the user has opened or closed.
    std::map<u64, bool> opened;
    std::array<Cursor, view_names.size()> cursors;
    /// In the flame graph, as functions from the root: the box that has the whole width, and the chosen one.
    std::vector<u64> zoom;
    std::optional<std::vector<u64>> box;
    u64 annotated = 0;
    Code code = Code::both;
    /// In characters, to the left.
    size_t code_shift = 0;

    Cursor& cursor() { return cursors.at(static_cast<size_t>(view)); }
};

}  // namespace kprof::tui
