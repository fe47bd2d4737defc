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
        /// An STT_ value, where the source has them.
        u8 type = 0;
        bool outdated = false;

        /// `.symtab` says so in the name, and `.dynsym` beside it.
        [[nodiscard]] bool is_outdated() const;
    };

    SymbolTable() = default;
    SymbolTable(std::vector<Candidate> candidates, Rules rules);

    /// The code symbols of the file's table of that type, if it has one.
    static std::vector<Candidate> gather(const ElfFile& file, u32 table_type);

    [[nodiscard]] const Extent* find(u64 address) const;
    [[nodiscard]] std::span<const Extent> all() const { return extents_; }

    /// All the symbols at an address that has several, or that is an indirect function's; the best comes first.
    [[nodiscard]] std::span<const Candidate> aliases_at(u64 start) const;

private:
    std::vector<Extent> extents_;
    std::vector<Candidate> aliases_;
};

}  // namespace kprof::binary
