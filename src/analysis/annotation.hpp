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
    /// In the kernel: how it differs, or may, between the file and what ran.
    std::string patch;

    [[nodiscard]] SourceLine line() const {
        return places.empty() ? SourceLine() : SourceLine(places.front().file, places.front().line);
    }
};

struct LineCost {
    /// Of the instructions that the line itself was compiled to.
    Amount self;
    /// With all the code that was inlined there.
    Amount total;
    /// It is a line of the annotated function, not only of one that was inlined into it.
    bool is_own = false;
};

struct Annotation {
    std::string symbol;
    std::string brief;
    ImageId image = 0;
    /// If it is of inlined copies: the functions that hold them.
    std::vector<FunctionId> hosts;
    /// Set for a function in Python, whose cost includes the native code that it calls.
    std::optional<u32> first_python_line;
    /// Its instructions are those that the recorder read from the kernel's memory.
    bool is_from_memory = false;
    Amount total;
    std::map<SourceLine, LineCost> lines;
    /// Each sample counts once for every file that has one of its lines.
    std::map<std::string, Amount> files;
    std::vector<AnnotatedInstruction> instructions;
};

struct AnnotationRequest {
    /// A glob, or "" for the hottest functions.
    std::string symbol;
    bool source = true;
    bool instructions = true;
    /// Look for inlined copies even if a function of that name has samples of its own.
    bool inlined_too = false;
    /// Of the functions that match, only this one, or the one that it is a piece of.
    std::optional<FunctionId> only;

    /// Source alone of no function in particular means whole files, and so every function.
    [[nodiscard]] bool whole_files() const { return symbol.empty() && !instructions; }
};

/// What annotating needs besides the samples.
struct AnnotationFiles {
    symbolize::ImageFiles& images;
    symbolize::Lines& lines;
    symbolize::Sources& sources;
};

/// Hottest first. What is missing is added to `warnings`. Throws if nothing can be shown, with the kind `wrong_build`
/// if a binary has been rebuilt.
std::vector<Annotation> annotate(const Selection& selection, const AnnotationRequest& request,
                                 const AnnotationFiles& files, Diagnostics& warnings);

}  // namespace kprof::analysis
