#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "binary/finder.hpp"

namespace kprof::binary {

struct SourcePlace {
    std::string file;
    u32 line = 0;
    /// The inlined function that the place is in; empty for the function that holds the code.
    std::string function;
};

/// A file's DWARF. Only the units that are asked about are read.
class DebugInfo {
public:
    /// Throws, with the cause, if the DWARF can't be used. `finder` is for the file that dwz shares between programs.
    DebugInfo(std::shared_ptr<ElfFile> file, Finder& finder);
    ~DebugInfo();

    /// Innermost first: the line of the instruction, and then, with `inlines`, the line of each call that was inlined.
    /// Empty if the address has no line.
    std::vector<SourcePlace> at(LinkAddress address, bool inlines);
    /// The MD5 that the compiler noted for a file that `at` has returned, or "".
    [[nodiscard]] std::string checksum_of(const std::string& file) const;
    /// Whether inlined calls have gone unseen for want of a .dwo file.
    [[nodiscard]] bool lacks_split_units() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace kprof::binary
