#pragma once

#include <memory>
#include <string>
#include <vector>

#include "binary/finder.hpp"

namespace kprof::binary {

/// A function as its source has it. Namesakes differ in their place.
struct Declaration {
    /// The linker's name where there is one.
    std::string name;
    std::string file;
    u32 line = 0;

    auto operator<=>(const Declaration&) const = default;  // NOLINT(modernize-use-nullptr): it sees the implicit 0
};

struct SourcePlace {
    std::string file;
    u32 line = 0;
    /// The inlined function that the place is in; empty for the function that holds the code.
    std::string function;
    /// Of either kind of function, where inlined calls were asked for and DWARF has it. It lives with its `DebugInfo`.
    const Declaration* declaration = nullptr;
};

/// What DWARF knows of a source file's content.
struct SourceFacts {
    /// An MD5 in hexadecimal, or "".
    std::string checksum;
    /// Lines, and the plain names of the functions that are defined there.
    std::map<u32, std::string> functions;
};

/// A file's DWARF. Only the units that are asked about are read.
class DebugInfo {
public:
    /// Throws, with the cause, if the DWARF can't be used. `program` is where the code was, and `finder` is for the
    /// files that hold parts of the DWARF.
    DebugInfo(std::shared_ptr<ElfFile> file, const std::string& program, Finder& finder);
    ~DebugInfo();

    /// Innermost first: the line of the instruction, and then, with `inlines`, the line of each call that was inlined.
    /// Empty if the address has no line.
    std::vector<SourcePlace> at(LinkAddress address, bool inlines);
    /// For a file that `at` has returned.
    SourceFacts facts_of(const std::string& file);
    /// Whether inlined calls have gone unseen for want of a .dwo or .dwp file.
    [[nodiscard]] bool lacks_split_units() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace kprof::binary
