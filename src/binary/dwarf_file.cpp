#include "binary/dwarf_file.hpp"

#include <gelf.h>

namespace kprof::binary {
namespace {

/// 0 for a kind that doesn't bear on code addresses, such as that of thread-local data.
size_t width_of(u16 machine, u32 type) {
    if (machine == EM_X86_64) return type == R_X86_64_64 ? 8 : type == R_X86_64_32 || type == R_X86_64_32S ? 4 : 0;
    if (machine == EM_AARCH64) return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
    fail("kprof can't relocate a module of this processor");
}

/// Returns its index.
size_t append_section(Elf* elf, size_t name, u32 type, Bytes content) {
    Elf_Scn* section = elf_newscn(elf);
    GElf_Shdr header{.sh_name = static_cast<u32>(name), .sh_type = type, .sh_size = content.size()};
    Elf_Data* data = elf_newdata(section);
    if (data == nullptr || gelf_update_shdr(section, &header) == 0) fail("{}", elf_errmsg(-1));
    *data = as_elf_data(content);
    return elf_ndxscn(section);
}

/// libdw's own handler exits with 1, which means a regression.
__attribute__((noreturn)) void end_for_lack_of_memory() {
    errno = ENOMEM;
    std::terminate();
}

}  // namespace

Elf_Data as_elf_data(Bytes bytes) {
    return {.d_buf = const_cast<char*>(bytes.data()),
            .d_type = ELF_T_BYTE,
            .d_version = EV_CURRENT,
            .d_size = bytes.size(),
            .d_align = 1};
}

Bytes debug_section(const ElfFile& file, const std::string& name) {
    const Section* section = file.section(name);
    if (section == nullptr) section = file.section(".z" + name.substr(1));
    const Bytes content = section != nullptr ? file.content(*section) : Bytes();
    if (content.empty() && section != nullptr && (section->flags & SHF_COMPRESSED) != 0)
        fail("its section {} is damaged, or compressed with neither zlib nor zstd", name);
    return content;
}

bool is_live_code(const ElfFile& file, u64 address) {
    return file.is_relocatable() || (address > 1 && file.code_section_at({address}) != nullptr);
}

DwarfFile::DwarfFile(std::shared_ptr<ElfFile> file, Sections sections)
    : file_(std::move(file)), sections_(std::move(sections)) {
    open();
}

DwarfFile::DwarfFile(std::shared_ptr<ElfFile> file) : file_(std::move(file)) {
    for (const char* name :
         {".debug_info", ".debug_types", ".debug_abbrev", ".debug_addr", ".debug_line", ".debug_line_str", ".debug_str",
          ".debug_str_offsets", ".debug_ranges", ".debug_rnglists", ".gnu_debugaltlink"})
        sections_[name] = debug_section(*file_, name);
    // A vmlinux may keep relocations too, but those have been applied.
    if (file_->is_relocatable()) relocate();
    open();
}

Bytes DwarfFile::section(const std::string& name) const {
    const auto found = sections_.find(name);
    return found != sections_.end() ? found->second : Bytes();
}

void DwarfFile::relocate() {
    const Section* symbol_table = file_->symbol_table();
    const std::vector<Symbol> symbols = symbol_table != nullptr ? file_->symbols(*symbol_table) : std::vector<Symbol>();
    for (const Section& table : file_->sections()) {
        const auto target = table.type == SHT_RELA && table.info < file_->sections().size()
                                ? sections_.find(file_->sections()[table.info].name)
                                : sections_.end();
        if (target == sections_.end()) continue;
        std::string& bytes = own_bytes_.emplace_back(target->second);
        for (const Relocation& relocation : file_->relocations(table)) {
            const size_t width = width_of(file_->machine(), relocation.type);
            if (relocation.symbol >= symbols.size() || relocation.offset > bytes.size() ||
                width > bytes.size() - relocation.offset)
                continue;
            ByteWriter value;
            value.write(symbols[relocation.symbol].address.value + static_cast<u64>(relocation.addend));
            value.bytes().copy(bytes.data() + relocation.offset, width);
        }
        target->second = bytes;
    }
}

void DwarfFile::open() {
    // A dwz file may hold only strings, which libdw doesn't take for DWARF.
    if (section(".debug_info").empty() && !section(".debug_str").empty()) sections_[".debug_line"] = Bytes("\0", 1);
    GElf_Ehdr header{};
    elf_.reset(elf_clone(file_->handle(), ELF_C_EMPTY));
    if (gelf_getehdr(file_->handle(), &header) == nullptr ||
        gelf_newehdr(elf_.get(), header.e_ident[EI_CLASS]) == nullptr)
        fail("{}", elf_errmsg(-1));
    std::string& names = own_bytes_.emplace_back(1, '\0');
    for (const auto& [name, content] : sections_) {
        append_section(elf_.get(), names.size(), SHT_PROGBITS, content);
        names.append(name).push_back('\0');
    }
    header.e_shstrndx = static_cast<u16>(append_section(elf_.get(), 0, SHT_STRTAB, names));
    header.e_shnum = header.e_shstrndx + 1;
    gelf_update_ehdr(elf_.get(), &header);
    dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
    if (!dwarf_) fail("{}", dwarf_errmsg(-1));
    dwarf_new_oom_handler(dwarf_.get(), end_for_lack_of_memory);
}

}  // namespace kprof::binary
