#pragma once

#include <optional>
#include <string_view>

#include "binary/symbol_table.hpp"

namespace kprof::binary {

/// A line of `nm`, System.map or kallsyms: "ADDRESS [SIZE] TYPE NAME", and in kallsyms perhaps "[MODULE]".
struct ListedSymbol {
    u64 address = 0;
    u64 size = 0;
    char type = 0;
    std::string_view name;
    std::string_view module;

    static std::optional<ListedSymbol> parse(std::string_view line);
    /// Blank lines, comments and undefined symbols. Skipping any other would give its code to the symbol before.
    static bool may_skip(std::string_view line);

    [[nodiscard]] bool is_code() const {
        return type == 't' || type == 'T' || type == 'w' || type == 'W' || type == 'i';
    }
    /// `bound` is where its section ends.
    [[nodiscard]] SymbolTable::Candidate candidate(u64 bound = 0) const;
};

}  // namespace kprof::binary
