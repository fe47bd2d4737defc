#pragma once

#include <functional>

#include "analysis/call_forest.hpp"
#include "tui/place.hpp"
#include "tui/terminal.hpp"

namespace kprof::tui {

using Branch = analysis::CallForest::Branch;
using Towards = analysis::CallForest::Towards;

struct Phrase {
    std::string text;
    Ink ink = Ink::plain;
};

/// What a row or a box is of.
struct Topic {
    std::string name;
    /// Empty for a thread.
    std::string image;
    Space space = Space::user;
    /// What matches it in a stack, if anything does.
    std::optional<analysis::Pattern> pattern;
    /// The key of a function; else 0.
    u64 function = 0;
    i32 pid = -1;
    i32 tid = -1;
    /// Of a function, whose `name` may be shortened.
    std::string full_name;
};

/// A table whose cells are made only for the rows that are seen.
struct Sheet {
    struct Column {
        std::string title;
        size_t width = 0;
        bool is_text = false;
        /// It is left out on a narrower screen.
        size_t least_screen = 0;
    };

    /// These stand before the names.
    std::vector<Column> columns;
    std::string name_title;
    bool has_images = false;
    size_t rows = 0;
    std::function<u64(size_t row)> key;
    std::function<Topic(size_t row)> topic;
    std::function<std::vector<Phrase>(size_t row)> cells;
    /// These three are for rows of functions. Neighbours come heaviest first.
    std::function<u32(size_t row)> function;
    std::function<std::vector<Branch*>(size_t row, Towards)> neighbours;
    std::function<std::vector<Phrase>(const Branch&)> cells_of_branch;
};

/// The answer to one query, of a profile or a comparison, in the form that the panes draw. It numbers the functions.
class Scene {
public:
    virtual ~Scene() = default;

    /// The first two lines are always on the screen.
    std::vector<Phrase> heading;
    /// So is the first of these, and their number.
    std::vector<std::string> warnings;

    /// The one whose code is annotated.
    [[nodiscard]] virtual const analysis::Selection& selection() const = 0;
    /// In the tree, the rows are the forest's own.
    virtual Sheet sheet(const Place& place) = 0;
    virtual analysis::CallForest& forest() = 0;

    [[nodiscard]] virtual size_t functions() const = 0;
    [[nodiscard]] virtual u64 key_of(u32 function) const = 0;
    [[nodiscard]] virtual Topic topic_of(u32 function) const = 0;
    /// The function of `selection` that has this key.
    [[nodiscard]] virtual std::optional<FunctionId> find_function(u64 key) const = 0;
    /// By number: those with the text in their name or their image's, in either case.
    [[nodiscard]] virtual std::vector<bool> search(const std::string& text) const = 0;

    [[nodiscard]] virtual std::string describe(const analysis::CallForest::Weights& weights) const = 0;
    [[nodiscard]] virtual Fill fill_of(const Branch& branch) const = 0;
    [[nodiscard]] virtual bool is_comparison() const { return false; }
};

/// Never 0.
u64 key_for(std::string_view name, u64 context);
/// `lower` is in lower case.
bool has_text(std::string_view name, std::string_view lower);
/// What SYMBOL or a pattern must be in order to match it.
std::string symbol_for(const analysis::FunctionNames& names, FunctionId function);
/// One that stays in one piece on a command line.
analysis::Pattern pattern_for(analysis::Pattern::Subject subject, std::string name);

}  // namespace kprof::tui
