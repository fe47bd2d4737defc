#include "binary/debug_sections.hpp"

#include <dwarf.h>
#include <elf.h>

#include "base/text.hpp"

namespace kprof::binary {
namespace {

/// 0 for a kind that doesn't bear on code addresses, such as that of thread-local data.
size_t width_of(u16 machine, u32 type) {
    if (machine == EM_X86_64) return type == R_X86_64_64 ? 8 : type == R_X86_64_32 || type == R_X86_64_32S ? 4 : 0;
    if (machine == EM_AARCH64) return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
    fail("kprof can't relocate a module of this processor");
}

void relocate(const ElfFile& file, const Section& table, const std::vector<Symbol>& symbols) {
    const Bytes target = file.content(file.sections()[table.info]);
    for (const Relocation& relocation : file.relocations(table)) {
        const size_t width = width_of(file.machine(), relocation.type);
        if (relocation.symbol >= symbols.size() || relocation.offset > target.size() ||
            width > target.size() - relocation.offset)
            continue;
        ByteWriter value;
        value.write(symbols[relocation.symbol].address.value + static_cast<u64>(relocation.addend));
        // The content is this object's private copy.
        value.bytes().copy(const_cast<char*>(target.data()) + relocation.offset,
                           width);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
    }
}

Bytes read_form(ByteReader& in, u64 form, size_t offset_size) {
    switch (form) {
        case DW_FORM_string:
            return in.c_string();
        case DW_FORM_strp:
        case DW_FORM_line_strp:
            return in.take(offset_size);
        case DW_FORM_udata:
            in.varint();
            return {};
        case DW_FORM_data1:
            return in.take(1);
        case DW_FORM_data2:
            return in.take(2);
        case DW_FORM_data4:
            return in.take(4);
        case DW_FORM_data8:
            return in.take(8);
        case DW_FORM_data16:
            return in.take(16);
        case DW_FORM_block:
            return in.sized();
        default:
            fail("unknown form");
    }
}

/// A table of folders or files: a description of its columns, and then its rows.
std::vector<std::string> read_entries(ByteReader& in, size_t offset_size) {
    std::vector<std::pair<u64, u64>> columns(in.read<u8>());
    for (auto& column : columns) column = {in.varint(), in.varint()};
    std::vector<std::string> checksums;
    for (u64 left = in.varint(); left > 0 && !columns.empty() && !in.empty(); --left) {
        checksums.emplace_back();
        for (const auto& [content, form] : columns) {
            const Bytes value = read_form(in, form, offset_size);
            if (content == DW_LNCT_MD5 && value.find_first_not_of('\0') != Bytes::npos)
                checksums.back() = to_hex(value);
        }
    }
    return checksums;
}

}  // namespace

void prepare_debug_sections(const ElfFile& file) {
    for (const Section& section : file.sections()) {
        if (section.name.starts_with(".debug_") && (section.flags & SHF_COMPRESSED) != 0 &&
            file.content(section).empty()) {
            fail(
                "its section {} is damaged, or compressed with zstd, which needs elfutils 0.189; link with "
                "--compress-debug-sections=zlib",
                section.name);
        }
    }
    // A vmlinux may keep relocations too, but those have been applied.
    const Section* symbol_table = file.symbol_table();
    if (!file.is_relocatable() || symbol_table == nullptr) return;
    const std::vector<Symbol> symbols = file.symbols(*symbol_table);
    for (const Section& section : file.sections()) {
        if (section.type == SHT_RELA && section.info < file.sections().size() &&
            file.sections()[section.info].name.starts_with(".debug_"))
            relocate(file, section, symbols);
    }
}

std::vector<std::string> line_table_checksums(const ElfFile& file, u64 offset) {
    const Section* section = file.section(".debug_line");
    if (section == nullptr) return {};
    try {
        ByteReader in(file.content(*section), file.byte_order());
        in.skip(offset);
        const size_t offset_size = in.read<u32>() == UINT32_MAX ? 8 : 4;
        in.skip(offset_size == 8 ? 8 : 0);
        if (in.read<u16>() != 5) return {};
        // Two sizes, the header's length, and five bytes that steer the line program.
        in.skip(2 + offset_size + 5);
        in.skip(in.read<u8>() - u64{1});
        read_entries(in, offset_size);
        return read_entries(in, offset_size);
    } catch (const Error&) {
        return {};
    }
}

}  // namespace kprof::binary
