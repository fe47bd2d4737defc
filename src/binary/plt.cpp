#include "binary/plt.hpp"

#include <elf.h>

#include "binary/aarch64/word.hpp"
#include "binary/aliases.hpp"

namespace kprof::binary {

LinkageTable::LinkageTable(const ElfFile& file, const SymbolTable& symbols) : file_(&file) {
    const bool is_arm = file.machine() == EM_AARCH64;
    if (file.machine() != EM_X86_64 && file.machine() != EM_386 && !is_arm) return;
    static_assert(R_X86_64_JUMP_SLOT == R_386_JMP_SLOT && R_X86_64_GLOB_DAT == R_386_GLOB_DAT);
    const u32 indirect = is_arm ? R_AARCH64_IRELATIVE : file.machine() == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE;
    const u32 jump = is_arm ? R_AARCH64_JUMP_SLOT : R_X86_64_JUMP_SLOT;
    const u32 data = is_arm ? R_AARCH64_GLOB_DAT : R_X86_64_GLOB_DAT;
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
            } else if ((relocation.type == jump || relocation.type == data) && relocation.symbol < imports.size()) {
                slots_[relocation.offset] = imports[relocation.symbol].name;
            }
        }
    }
}

bool LinkageTable::is_stub_section(const Section& section) {
    return section.name.starts_with(".plt") || section.name == ".iplt";
}

/// `adrp x16; ldr x17; add x16; br x17`, perhaps after `bti c`, and with a check of the signature before the jump.
std::pair<std::string_view, u64> LinkageTable::decode_aarch64_stub(LinkAddress start) const {
    using aarch64::Word;
    const std::vector<Word> words = aarch64::words_in(file_->read(start, 6 * Word::size));
    const size_t first = !words.empty() && words.front().bits == 0xd503245f ? 1 : 0;
    if (words.size() < first + 4) return {};
    const auto page = words[first].page(start + first * Word::size);
    const auto offset = words[first + 1].load_offset();
    const size_t last = first + (words[first + 3].is_hint() ? 4 : 3);
    if (!page || !offset || words[first].target() != 16 || words[first + 1].source() != 16 || last >= words.size() ||
        !words[last].jumps())
        return {};
    return {slot_at(*page + *offset), (last + 1) * Word::size};
}

std::pair<std::string_view, u64> LinkageTable::decode_stub(LinkAddress start) const {
    if (file_->machine() == EM_AARCH64) return decode_aarch64_stub(start);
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
        const u64 unit = file_->machine() == EM_AARCH64 ? step : 2 * step;
        u64 size = (used + unit - 1) / unit * unit;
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
