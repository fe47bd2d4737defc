#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/selection.hpp"
#include "symbolize/lines.hpp"

namespace kprof::analysis {

/// What one listing is of: a function with the piece that the compiler moved away from it, or the copies of a function
/// that were inlined into others.
struct Subject {
    /// For inlined copies, the function that holds the first of them.
    FunctionId function = 0;
    /// As DWARF spells it; empty for a function with code of its own.
    std::string inlined_name;
    std::string inlined_file;
    Amount total;
    /// The sampled frames, by the function whose code they are in.
    std::map<FunctionId, std::map<FrameId, Amount>> frames;

    /// Those of an instruction's places, innermost first, that lie within the subject.
    [[nodiscard]] std::span<const binary::SourcePlace> own_places(std::span<const binary::SourcePlace> places) const;
};

/// The functions that match the glob, or for "" all that have samples. One that was only ever a caller has none.
/// Among all, a sample is its Python function's if `source` is wanted, and otherwise its native one's.
std::vector<Subject> function_subjects(const Selection& selection, const std::string& glob, bool source);

/// The inlined functions that match the glob and have samples. The short names of the others are added to `others`.
std::vector<Subject> inlined_subjects(const Selection& selection, const std::string& glob, symbolize::Lines& lines,
                                      symbolize::ImageFiles& files, std::vector<std::string>& others);

std::string_view without_cold(std::string_view name);

}  // namespace kprof::analysis
