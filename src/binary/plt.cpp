#include "binary/plt.hpp"

#include <elf.h>

#include "binary/aliases.hpp"

namespace kprof::binary {

LinkageTable::LinkageTable(const ElfFile& file, const SymbolTable& symbols) : file_(&file) {
    if (file.machine() != EM_X86_64 && file.machine() != EM_386) return;
    static_assert(R_X86_64_JUMP_SLOT == R_386_JMP_SLOT && R_X86_64_GLOB_DAT == R_386_GLOB_DAT);
    const u32 indirect = file.machine() == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE;
    for (const char* name : {".got", ".got.plt"}) {
        if (const Section* section = file.section(name)) table_ = section->address;
    }
    const Section* dynamic = file.section_of_type(SHT_DYNSYM);
    const std::vector<Symbol> imports = dynamic != nullptr ? file.symbols(*dynamic) : std::vector<Symbol>();
    for (const Section& section : file.sections()) {
        if ((section.flags & SHF_ALLOC) == 0) continue;
        for (const Relocation& relocation : file.relocations(section)) {
            if (relocation.type == indirect) {
                const std::string stored = section.type == SHT_REL ? file.read({relocation.offset}, 4) : "";
                const u64 resolver =
                    stored.size() == 4 ? ByteReader(stored).read<u32>() : static_cast<u64>(relocation.addend);
                slots_[relocation.offset] = indirect_function(symbols.aliases_at(resolver));
            } else if ((relocation.type == R_X86_64_JUMP_SLOT || relocation.type == R_X86_64_GLOB_DAT) &&
                       relocation.symbol < imports.size()) {
                slots_[relocation.offset] = imports[relocation.symbol].name;
            }
        }
    }
}

bool LinkageTable::is_stub_section(const Section& section) {
    return section.name.starts_with(".plt") || section.name == ".iplt";
}

std::pair<std::string_view, u64> LinkageTable::decode_stub(LinkAddress start) const {
    const std::string bytes = file_->read(start, 24);
    Bytes rest = bytes;
    const auto skip = [&rest](Bytes opening, size_t size) {
        const bool found = rest.starts_with(opening) && rest.size() >= size;
        rest.remove_prefix(found ? size : 0);
        return found;
    };
    // The landing pad, mold's loading of the slot's number, and the bounds prefix.
    skip("\xf3\x0f\x1e", 4);
    skip("\x41\xbb", 6);
    skip("\xb9", 5);
    skip("\xf2", 1);
    const bool wide = file_->machine() == EM_X86_64;
    const bool from_table = !wide && skip("\xff\xa3", 2);
    // lld's retpolines load the slot, and are longer than their 16 bytes suggest.
    const bool retpoline = wide && skip("\x4c\x8b\x1d", 3);
    if ((!from_table && !retpoline && !skip("\xff\x25", 2)) || rest.size() < 4) return {};
    const u64 used = bytes.size() - rest.size() + 4;
    const LinkAddress base = wide ? start + used : from_table ? table_ : LinkAddress{};
    const u64 slot = base.value + static_cast<u64>(i64{ByteReader(rest).read<i32>()});
    return {slot_at({wide ? slot : static_cast<u32>(slot)}), retpoline ? 17 : used};
}

const Extent* LinkageTable::stub_at(const Section& section, LinkAddress address) {
    // Linkers disagree on the size of a stub, and don't always record it. Each starts at a multiple of 8.
    constexpr u64 step = 8;
    LinkAddress start{address.value / step * step};
    for (; address - start < 4 * step && section.holds(start); start = start - step) {
        const auto [target, used] = decode_stub(start);
        if (target.empty()) continue;
        u64 size = (used + 2 * step - 1) / (2 * step) * (2 * step);
        for (u64 next = step; next < size; next += step) {
            if (!section.holds(start + next) ||
                (next >= std::min(used, 2 * step) && !decode_stub(start + next).first.empty()))
                size = next;
        }
        if (address - start >= size) return nullptr;
        auto& [name, extent] = stubs_[start.value];
        if (name.empty()) name = std::string(target) + "@plt";
        extent = {name, start.value, size, false};
        return &extent;
    }
    return nullptr;
}

std::string_view LinkageTable::slot_at(LinkAddress address) const {
    const auto found = slots_.find(address.value);
    return found == slots_.end() ? std::string_view() : found->second;
}

}  // namespace kprof::binary
