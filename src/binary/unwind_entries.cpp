#include "binary/unwind_entries.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/hash_map.hpp"
#include "binary/dwarf_file.hpp"

namespace kprof::binary {
namespace {

u64 read_encoded(ByteReader& in, u8 encoding, size_t word_size) {
    switch (encoding & 0x0f) {
        case DW_EH_PE_absptr:
            return in.word(word_size);
        case DW_EH_PE_udata4:
            return in.read<u32>();
        case DW_EH_PE_sdata4:
            return static_cast<u64>(i64{in.read<i32>()});
        case DW_EH_PE_udata8:
        case DW_EH_PE_sdata8:
            return in.read<u64>();
        default:
            fail("unusual pointer encoding");
    }
}

Bytes between(const u8* start, const u8* end) {
    return {reinterpret_cast<const char*>(start), static_cast<size_t>(end - start)};
}

u8 address_encoding(const Dwarf_CIE& cie, size_t word_size) {
    ByteReader in(between(cie.augmentation_data, cie.augmentation_data + cie.augmentation_data_size));
    for (const char letter : std::string_view(cie.augmentation)) {
        if (letter == 'R') return in.read<u8>();
        if (letter == 'L') in.skip(1);
        if (letter == 'P') read_encoded(in, in.read<u8>(), word_size);
    }
    return DW_EH_PE_absptr;
}

}  // namespace

UnwindEntries::UnwindEntries(const ElfFile& file) {
    const Section* section = file.section(".eh_frame");
    if (section == nullptr || file.is_relocatable()) return;
    const Bytes content = file.content(*section);
    if (content.empty()) return;
    Elf_Data data = as_elf_data(content);
    const auto* identity = reinterpret_cast<const u8*>(elf_getident(file.handle(), nullptr));
    WordMap<u8> encodings;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         dwarf_next_cfi(identity, &data, true, offset, &next, &entry) == 0 && next > offset; offset = next) {
        try {
            if (dwarf_cfi_cie_p(&entry)) {
                encodings[offset] = address_encoding(entry.cie, file.word_size());
            } else if (const auto encoding = encodings.find(entry.fde.CIE_pointer); encoding != encodings.end()) {
                const Bytes fields = between(entry.fde.start, entry.fde.end);
                ByteReader in(fields, file.byte_order());
                u64 start = read_encoded(in, encoding->second, file.word_size());
                if ((encoding->second & 0x70) == DW_EH_PE_pcrel)
                    start += section->address.value + static_cast<u64>(fields.data() - content.data());
                const u64 size = read_encoded(in, encoding->second, file.word_size());
                if (size != 0) entries_.push_back({{start}, size, section->address + offset});
            }
        } catch (const Error&) {
            continue;
        }
    }
    std::sort(entries_.begin(), entries_.end(),
              [](const UnwindEntry& a, const UnwindEntry& b) { return a.start < b.start; });
}

const UnwindEntry* UnwindEntries::preceding(LinkAddress address) const {
    const auto after =
        std::upper_bound(entries_.begin(), entries_.end(), address,
                         [](LinkAddress wanted, const UnwindEntry& entry) { return wanted < entry.start; });
    return after == entries_.begin() ? nullptr : &*std::prev(after);
}

const UnwindEntry* UnwindEntries::find(LinkAddress address) const {
    const UnwindEntry* entry = preceding(address);
    return entry != nullptr && address - entry->start < entry->size ? entry : nullptr;
}

}  // namespace kprof::binary
