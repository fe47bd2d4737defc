#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analysis/selection.hpp"

/// A view is the answer to a question, as typed tables that any renderer can draw. Rows are made as they are visited,
/// as often as that is, so a view needs no more memory than its question does. It must not outlive its selection.
namespace kprof::views {

struct Column {
    enum class Type {
        text,
        number,    ///< Shown exactly, or with `decimals`.
        count,     ///< A number that is easier to read with separators.
        duration,  ///< In nanoseconds.
        percent,
        share,  ///< A percentage that says how hot the row is.
    };

    /// A title for people, or a key for programs.
    std::string name;
    Type type = Type::text;
    std::optional<int> decimals;
    /// It can be worked out from the others, so a spreadsheet isn't given it.
    bool is_extra = false;
};

struct Label {
    std::string text;
    /// Whose code it names, if any.
    Space space = Space::user;
};
/// A list of texts, which may be unknown.
struct Words {
    std::optional<std::vector<std::string>> list;

    /// As a shell would take them.
    [[nodiscard]] std::string quoted() const;
};
using Cell = std::variant<std::monostate, double, bool, Label, Words>;

struct Row {
    /// Distinct within its table, and what its children are asked for by.
    size_t id = 0;
    /// One for each column.
    std::vector<Cell> cells;
    /// In a tree, whose rows come depth first; and whether no sibling follows.
    u32 depth = 0;
    bool is_last = false;
    bool is_prominent = false;
};
using Visit = std::function<void(const Row&)>;

/// Rows that belong to a row.
struct Children {
    /// How they stand to their parent in text.
    enum class Shape {
        above,     ///< In the parent's columns.
        below,     ///< Likewise.
        branches,  ///< A tree of a figure and a name.
        lines,     ///< A figure and any text, on a line of their own.
    };

    std::string key;
    Shape shape = Shape::below;
    std::vector<Column> columns;
    std::function<void(size_t parent, const Visit&)> rows;
};

struct Table {
    /// What a limit left out.
    struct Hidden {
        size_t rows = 0;
        analysis::Amount amount;
        std::string sentence;
    };

    std::string key;
    std::vector<Column> columns;
    std::function<void(const Visit&)> rows;
    std::vector<Children> children;
    /// Its rows have depths, which in text indent the last column.
    bool is_tree = false;
    /// For where a view has several.
    std::string title;
    std::optional<Hidden> hidden;
    /// What its percentages are of, where that is more than the selection that it is shown with.
    std::optional<analysis::Amount> whole;
};

/// Weight over time, for people.
struct Chart {
    struct Track {
        std::string label;
        /// For each interval, from 0 to 1.
        std::vector<double> heights;
    };

    analysis::TimeAxis axis;
    /// The first is of the whole.
    std::vector<Track> tracks;
    /// For each interval, whether something stands out in it.
    std::vector<bool> marks;
};

struct View {
    /// The first is the one for a format that holds only one.
    std::vector<Table> tables;
    /// How to read it, and what it leaves out.
    std::vector<std::string> notes;
    /// What the selection lacks to answer the question.
    Diagnostics warnings;
    std::optional<Chart> chart;
    /// It has something to show even of an empty selection.
    bool needs_no_samples = false;
};

/// For a view that is about callers.
void warn_if_without_callers(View& view, const analysis::Selection& selection);

}  // namespace kprof::views
