#include "binary/plt.hpp"

#include <elf.h>

namespace kprof::binary {

LinkageTable::LinkageTable(const ElfFile& file, const SymbolTable& symbols) {
    if (file.machine() != EM_X86_64) return;
    const Section* dynamic = file.section_of_type(SHT_DYNSYM);
    const std::vector<Symbol> imports = dynamic != nullptr ? file.symbols(*dynamic) : std::vector<Symbol>();
    for (const Section& section : file.sections()) {
        if ((section.flags & SHF_ALLOC) == 0) continue;
        for (const Relocation& relocation : file.relocations(section)) {
            if (relocation.type == R_X86_64_IRELATIVE) {
                const Extent* resolver = symbols.find(static_cast<u64>(relocation.addend));
                if (resolver != nullptr && resolver->start == static_cast<u64>(relocation.addend))
                    slots_[relocation.offset] = resolver->name;
            } else if ((relocation.type == R_X86_64_JUMP_SLOT || relocation.type == R_X86_64_GLOB_DAT) &&
                       relocation.symbol < imports.size()) {
                slots_[relocation.offset] = imports[relocation.symbol].name;
            }
        }
    }
    for (const Section& section : file.sections()) {
        if (is_stub_section(section)) name_stubs(file, section);
    }
}

bool LinkageTable::is_stub_section(const Section& section) {
    return section.name.starts_with(".plt") || section.name == ".iplt";
}

void LinkageTable::name_stubs(const ElfFile& file, const Section& section) {
    constexpr Bytes jump_through_slot = "\xff\x25";
    constexpr size_t jump_size = 6;
    const Bytes code = file.content(section);
    // Linkers disagree on the size of a stub, and don't always record it. Short ones are a bare jump and padding.
    const bool short_stubs = code.starts_with(jump_through_slot) &&
                             (code.size() == 8 || (code.size() >= 10 && code.substr(8, 2) == jump_through_slot));
    const size_t size = short_stubs ? 8 : 16;
    for (size_t offset = 0; offset + size <= code.size(); offset += size) {
        const Bytes stub = code.substr(offset, size);
        for (size_t at = stub.find(jump_through_slot); at <= size - jump_size;
             at = stub.find(jump_through_slot, at + 1)) {
            const u64 start = section.address.value + offset;
            const i64 distance = ByteReader(stub.substr(at + 2)).read<i32>();
            const std::string_view target = slot_at({start + at + jump_size + static_cast<u64>(distance)});
            if (target.empty()) continue;
            auto& [name, extent] = stubs_[start];
            name = std::string(target) + "@plt";
            extent = {name, start, size, false};
        }
    }
}

const Extent* LinkageTable::stub_at(LinkAddress address) const {
    const auto after = stubs_.upper_bound(address.value);
    if (after == stubs_.begin()) return nullptr;
    const Extent& stub = std::prev(after)->second.second;
    return address.value - stub.start < stub.size ? &stub : nullptr;
}

std::string_view LinkageTable::slot_at(LinkAddress address) const {
    const auto found = slots_.find(address.value);
    return found == slots_.end() ? std::string_view() : found->second;
}

}  // namespace kprof::binary
