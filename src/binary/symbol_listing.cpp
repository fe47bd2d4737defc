#include "binary/symbol_listing.hpp"

#include <elf.h>

#include "base/text.hpp"

namespace kprof::binary {

std::optional<ListedSymbol> ListedSymbol::parse(std::string_view line) {
    const auto address = parse_unsigned(next_word(line), 16);
    std::string_view type = next_word(line);
    const auto size = type.size() > 1 ? parse_unsigned(std::exchange(type, next_word(line)), 16) : 0;
    line = trim(line);
    if (!address || !size || type.size() != 1 || line.empty()) return std::nullopt;
    ListedSymbol symbol{*address, *size, type.front(), line};
    // A demangled name may hold blanks, and end in brackets of its own.
    const std::string_view word = next_word(line);
    line = trim(line);
    if (line.size() > 2 && line.front() == '[' && line.back() == ']' && !contains(line, " ")) {
        symbol.name = word;
        symbol.module = line.substr(1, line.size() - 2);
    }
    return symbol;
}

bool ListedSymbol::may_skip(std::string_view line) {
    const std::string_view first = next_word(line);
    return first.empty() || first.starts_with('#') || first == "U" || first == "w" || first == "v";
}

SymbolTable::Candidate ListedSymbol::candidate(u64 bound) const {
    const u8 binding = type == 't' ? STB_LOCAL : type == 'w' || type == 'W' ? STB_WEAK : STB_GLOBAL;
    return {name, address, size, bound, binding};
}

}  // namespace kprof::binary
