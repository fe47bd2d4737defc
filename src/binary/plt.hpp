#pragma once

#include <map>
#include <string>

#include "binary/symbol_table.hpp"

namespace kprof::binary {

/// Names for what has no symbols: the GOT's slots, and the PLT stubs that jump through them.
class LinkageTable {
public:
    /// `symbols` names indirect functions.
    LinkageTable(const ElfFile& file, const SymbolTable& symbols);

    static bool is_stub_section(const Section& section);

    /// `section` is the one that holds the address.
    const Extent* stub_at(const Section& section, LinkAddress address);
    /// Empty if `address` is no slot.
    [[nodiscard]] std::string_view slot_at(LinkAddress address) const;

private:
    /// For a stub that starts there: the name of the slot that it jumps through, and how many bytes that takes.
    [[nodiscard]] std::pair<std::string_view, u64> decode_stub(LinkAddress start) const;
    [[nodiscard]] std::pair<std::string_view, u64> decode_aarch64_stub(LinkAddress start) const;

    const ElfFile* file_;
    /// What a 32-bit stub's register points at.
    LinkAddress table_;
    std::map<u64, std::string_view> slots_;
    std::map<u64, std::pair<std::string, Extent>> stubs_;
};

}  // namespace kprof::binary
