#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/selection.hpp"
#include "symbolize/sources.hpp"

namespace kprof::analysis {

/// A file and a line number; {"", 0} where unknown.
using SourceLine = std::pair<std::string, u32>;

struct AnnotatedInstruction {
    /// As `objdump -d` shows it.
    u64 address = 0;
    std::string text;
    Amount amount;
    /// Innermost first, with the lines of inlined calls after it.
    std::vector<binary::SourcePlace> places;
    bool is_jump_target = false;
    /// Set on the first instruction of a part after the first, such as "f.cold".
    std::string part;

    [[nodiscard]] SourceLine line() const {
        return places.empty() ? SourceLine() : SourceLine(places.front().file, places.front().line);
    }
};

struct Annotation {
    FunctionId function = 0;
    Amount total;
    std::map<SourceLine, Amount> lines;
    std::vector<AnnotatedInstruction> instructions;
};

struct AnnotationRequest {
    /// A glob, or "" for the hottest functions.
    std::string symbol;
    bool source = true;
    bool instructions = true;

    /// Source alone of no function in particular means whole files, and so every function.
    [[nodiscard]] bool whole_files() const { return symbol.empty() && !instructions; }
};

/// What annotating needs besides the samples. What is missing is added to the profile's warnings.
struct AnnotationFiles {
    Profile& profile;
    symbolize::ImageFiles& images;
    symbolize::Lines& lines;
    symbolize::Sources& sources;
};

/// Hottest first. Throws if nothing can be shown, with the kind `wrong_build` if a binary has been rebuilt.
std::vector<Annotation> annotate(const Selection& selection, const AnnotationRequest& request,
                                 const AnnotationFiles& files);

}  // namespace kprof::analysis
