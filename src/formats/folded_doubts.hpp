#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

#include "base/diagnostics.hpp"

namespace kprof::formats {

/// Folded stacks have no mark, and much other text has lines that end in a number. This weighs the signs of that.
class FoldedDoubts {
public:
    /// `line` is as it stands in the file, and `stack` is what precedes its count. Both must outlive this object.
    void note(std::string_view line, std::string_view stack);
    /// Throws for what is surely something else, and warns of what may be.
    void judge(const std::string& name, Diagnostics& warnings) const;

private:
    size_t lines_ = 0;
    size_t with_callers_ = 0;
    /// Of the others, those with spaces that line up columns, with a word that is a number, and that repeat an earlier
    /// one.
    size_t padded_ = 0, numeric_ = 0, repeated_ = 0;
    size_t with_two_counts_ = 0;
    /// Evidence that a number before the count is the end of a name.
    bool has_numbered_names_ = false;
    std::unordered_set<std::string_view> stacks_, stems_, callers_;
};

}  // namespace kprof::formats
