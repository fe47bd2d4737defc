#pragma once

#include <map>
#include <string>

#include "binary/symbol_table.hpp"

namespace kprof::binary {

/// Names for what has no symbols: the GOT's slots, and the PLT stubs that jump through them.
class LinkageTable {
public:
    /// `symbols` names the resolvers of indirect functions.
    LinkageTable(const ElfFile& file, const SymbolTable& symbols);

    static bool is_stub_section(const Section& section);

    [[nodiscard]] const Extent* stub_at(LinkAddress address) const;
    /// Empty if `address` is no slot.
    [[nodiscard]] std::string_view slot_at(LinkAddress address) const;

private:
    void name_stubs(const ElfFile& file, const Section& section);

    std::map<u64, std::string_view> slots_;
    std::map<u64, std::pair<std::string, Extent>> stubs_;
};

}  // namespace kprof::binary
