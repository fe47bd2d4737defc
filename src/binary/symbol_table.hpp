#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "binary/elf_file.hpp"

namespace kprof::binary {

/// A function's name and extent. The name may be empty, and points into whatever the symbols came from.
struct Extent {
    std::string_view name;
    u64 start = 0;
    u64 size = 0;
    /// The symbol gave no size, so it was taken to reach the next one.
    bool guessed = false;
    /// In the kernel, where every size is guessed: what the symbol says, which leaves out the padding.
    u64 declared_size = 0;
};

/// Code symbols, sorted once, with one name for each address.
class SymbolTable {
public:
    /// kallsyms knows no sizes, so in the kernel every label starts a function; following it keeps names alike.
    enum class Rules { user, kernel };

    struct Candidate {
        std::string_view name;
        u64 start = 0;
        u64 size = 0;
        /// Where the symbol's section ends.
        u64 bound = 0;
        u8 binding = 0;
    };

    SymbolTable() = default;
    SymbolTable(std::vector<Candidate> candidates, Rules rules);

    /// The code symbols of `.symtab`, or else of `.dynsym`.
    static void gather(const ElfFile& file, std::vector<Candidate>& candidates);

    [[nodiscard]] const Extent* find(u64 address) const;
    [[nodiscard]] std::span<const Extent> all() const { return extents_; }

private:
    std::vector<Extent> extents_;
};

}  // namespace kprof::binary
