#pragma once

#include <string>
#include <vector>

#include "diff/suite.hpp"

/// The wording that the formats of a comparison share. Its strings hold names as they are, not yet escaped.
namespace kprof::render {

struct DiffSummary {
    struct Row {
        /// A position in the matching.
        u32 function = 0;
        diff::Verdict verdict = diff::Verdict::unchanged;
        /// It doesn't count towards the verdict.
        bool is_aside = false;
        std::string label, before, after, change, interval, image, symbol;
        /// The function, for where no image stands beside it.
        std::string subject;
        std::string path;
        /// For blocked time, what for; else empty.
        std::string waits;
        /// It is what a reviewer came to see.
        bool has_changed = false;

        /// Where it grew or waits, as what follows its name; empty if there is nothing to tell.
        [[nodiscard]] std::string story() const {
            const std::string along = path.empty() ? "" : " along " + path;
            return !waits.empty() ? "waits " + waits + (path.empty() ? "" : ",") + along
                   : path.empty() ? ""
                                  : "grew" + along;
        }
    };
    /// Cost, elapsed time or memory.
    struct Figure {
        std::string noun;
        diff::Verdict verdict = diff::Verdict::unchanged;
        bool is_judged = false;
        /// Empty where the traces don't tell.
        std::string before, after, change;
        /// For a cell of a table: the change with its noise, unless it has a verdict.
        std::string brief_change;

        /// It would be taken for part of the verdict, unless something says that it isn't.
        [[nodiscard]] bool needs_caveat() const { return !is_judged && verdict != diff::Verdict::unchanged; }
        [[nodiscard]] std::string cell(const char* caveat = ", not judged") const {
            return brief_change + (needs_caveat() ? caveat : "");
        }
    };

    /// It starts with the verdict.
    std::string headline;
    std::array<Figure, 3> figures;
    std::vector<std::string> facts;
    /// The waits that grew, every row with a verdict, those that are new or gone, and the largest of the rest.
    std::vector<Row> rows;
    /// How many functions have no row, as a sentence; empty if none.
    std::string omission;
    std::vector<std::string> notes;
};

DiffSummary summarise(const diff::Comparison& comparison);
DiffSummary::Row describe_row(const diff::Comparison& comparison, const diff::Cost::Row& source);

/// `place` follows the verdict, as " in parse".
std::string headline_of(const diff::Comparison& comparison, const std::string& place = "");
std::string headline_of(const diff::Suite& suite);
/// The revisions, and what bisecting found.
std::vector<std::string> facts_of(const diff::Suite& suite);
/// For the columns of a line for each benchmark.
std::vector<std::string> titles_of_figures(const diff::Suite& suite);

std::string noun_for_cost(const diff::Comparison& comparison);
std::string label_of(const diff::Matching::Function& function);
/// A percentage, "new" or "gone"; or the growth itself where it is many times what there was.
std::string describe_change(const diff::Change& change, const std::string& unit);

}  // namespace kprof::render
