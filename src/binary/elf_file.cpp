#include "binary/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <sha1.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <zlib.h>
#include <zstd.h>

#include "base/clock.hpp"
#include "base/compression.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "binary/archive.hpp"
#include "binary/inferred_sections.hpp"

namespace kprof::binary {
namespace {

constexpr size_t hash_block = size_t{1} << 20;

bool libelf_ready() {
    static const bool ready = elf_version(EV_CURRENT) != EV_NONE;
    return ready;
}

/// A section's entries in this machine's byte order.
Elf_Data* table_of(const ElfFile& file, const Section& section, Elf_Type type) {
    Elf_Data* data =
        file.has_inferred_sections()
            ? elf_getdata_rawchunk(file.handle(), static_cast<i64>(section.offset.value), section.size, type)
            : elf_getdata(elf_getscn(file.handle(), section.index), nullptr);
    return data != nullptr && data->d_buf != nullptr && data->d_type == type ? data : nullptr;
}

bool descriptors_run_short(const Descriptor& newest) {
    rlimit limit{};
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && static_cast<rlim_t>(newest.get()) >= limit.rlim_cur / 2;
}

/// Empty if it is damaged. libelf knows zstd only from 0.189.
std::string unpack(const ElfFile& file, const Section& section, Bytes packed) {
    constexpr u32 with_zlib = 1;
    constexpr u32 with_zstd = 2;
    const bool in_old_style = (section.flags & SHF_COMPRESSED) == 0;
    try {
        ByteReader in(packed, in_old_style ? std::endian::big : file.byte_order());
        const size_t word = in_old_style ? 8 : file.word_size();
        const u32 stated = in.read<u32>();
        const u32 method = in_old_style ? with_zlib : stated;
        in.skip(in_old_style ? 0 : word - 4);
        uLongf size = in.word(word);
        in.skip(in_old_style ? 0 : word);
        if (size > 4 * limits::inflated_bytes || !limits::plausible_inflation(packed.size(), size)) return "";
        std::string plain(size, '\0');
        const bool unpacked = method == with_zstd
                                  ? ZSTD_decompress(plain.data(), size, in.rest().data(), in.remaining()) == size
                                  : method == with_zlib && uncompress(reinterpret_cast<Bytef*>(plain.data()), &size,
                                                                      reinterpret_cast<const Bytef*>(in.rest().data()),
                                                                      in.remaining()) == Z_OK;
        plain.resize(unpacked ? size : 0);
        return plain;
    } catch (const Error&) {
        return "";
    }
}

}  // namespace

bool Section::is_code() const { return (flags & SHF_EXECINSTR) != 0 && (flags & SHF_ALLOC) != 0; }

std::shared_ptr<ElfFile> ElfFile::open(const std::string& path, Access access) {
    Descriptor file = open_regular(path);
    return file ? open(std::move(file), path, access) : open_member(path);
}

std::shared_ptr<ElfFile> ElfFile::open(Descriptor file, const std::string& path, Access access) {
    if (!file || !libelf_ready()) return nullptr;
    const struct stat status = file.status();
    std::shared_ptr<ElfFile> elf;
    if (detect_compression(read_at(file, 0, 8))) {
        try {
            elf = from_bytes(decompress(read_at(file, 0, limits::inflated_bytes), Trailer::ignore), path);
        } catch (const Error&) {
            return nullptr;
        }
    } else {
        elf.reset(new ElfFile);
        elf->path_ = path;
        constexpr off_t small_file = 16 << 20;
        if (access == Access::copy && status.st_size <= small_file && descriptors_run_short(file)) {
            elf->memory_ = read_at(file, 0, small_file);
            elf->elf_ = {elf_memory(elf->memory_.data(), elf->memory_.size()), elf_end};
        } else if (access == Access::copy) {
            elf->elf_ = {elf_begin(file.get(), ELF_C_READ, nullptr), elf_end};
            elf->file_ = std::move(file);
        } else {
            elf->mapping_ = Mapping::create(file, static_cast<size_t>(status.st_size), PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_NORESERVE);
            if (!elf->mapping_ && errno == ENOMEM) throw std::bad_alloc();
            elf->elf_ = {elf_memory(elf->mapping_.data(), elf->mapping_.bytes().size()), elf_end};
        }
        if (!elf->load_headers()) return nullptr;
    }
    if (elf) elf->status_ = status;
    return elf;
}

std::shared_ptr<ElfFile> ElfFile::from_bytes(std::string bytes, const std::string& path) {
    if (!libelf_ready() || bytes.size() < sizeof(Elf64_Ehdr)) return nullptr;
    std::shared_ptr<ElfFile> elf(new ElfFile);
    elf->path_ = path;
    elf->memory_ = std::move(bytes);
    elf->elf_ = {elf_memory(elf->memory_.data(), elf->memory_.size()), elf_end};
    return elf->load_headers() ? elf : nullptr;
}

bool ElfFile::load_headers() {
    GElf_Ehdr header;
    if (!elf_ || elf_kind(handle()) != ELF_K_ELF || gelf_getehdr(handle(), &header) == nullptr) return false;
    machine_ = header.e_machine;
    word_size_ = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    byte_order_ = header.e_ident[EI_DATA] == ELFDATA2MSB ? std::endian::big : std::endian::little;
    relocatable_ = header.e_type == ET_REL;
    entry_ = {header.e_entry};
    GElf_Phdr segment;
    for (int i = 0; i < header.e_phnum && gelf_getphdr(handle(), i, &segment) != nullptr; ++i) {
        if (segment.p_type == PT_LOAD)
            segments_.push_back({{segment.p_vaddr},
                                 {segment.p_offset},
                                 segment.p_filesz,
                                 segment.p_memsz,
                                 (segment.p_flags & PF_X) != 0});
    }
    load_sections();
    if (relocatable_) lay_out_module();
    inferred_sections_ = !segments_.empty() &&
                         std::none_of(sections_.begin(), sections_.end(), std::mem_fn(&Section::is_code)) &&
                         std::any_of(segments_.begin(), segments_.end(), std::mem_fn(&Segment::executable));
    if (inferred_sections_) sections_ = infer_sections(*this);
    const void* id = nullptr;
    const ssize_t size = dwelf_elf_gnu_build_id(handle(), &id);
    if (size > 0) build_id_ = to_hex({static_cast<const char*>(id), std::min<size_t>(static_cast<size_t>(size), 64)});
    return true;
}

void ElfFile::load_sections() {
    size_t count = 0;
    size_t names = 0;
    if (elf_getshdrnum(handle(), &count) != 0 || elf_getshdrstrndx(handle(), &names) != 0) return;
    GElf_Shdr header;
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(handle(), i), &header) != nullptr; ++i) {
        const char* name = elf_strptr(handle(), names, header.sh_name);
        sections_.push_back({name != nullptr ? name : "",
                             i,
                             header.sh_type,
                             header.sh_flags,
                             {header.sh_addr},
                             {header.sh_offset},
                             header.sh_size,
                             header.sh_entsize,
                             header.sh_link,
                             header.sh_info});
    }
}

void ElfFile::lay_out_module() {
    u64 next = 0;
    for (const bool resident_code : {true, false}) {
        for (Section& section : sections_) {
            if ((section.flags & SHF_ALLOC) == 0 ||
                resident_code != (section.is_code() && !section.name.starts_with(".init")))
                continue;
            GElf_Shdr header{};
            gelf_getshdr(elf_getscn(handle(), section.index), &header);
            const u64 alignment = std::max<u64>(header.sh_addralign, 1);
            section.address = {(next + alignment - 1) / alignment * alignment};
            next = section.address.value + section.size;
        }
        // Keeps an offset into the resident code from ever reaching the rest.
        next += u64{1} << 30;
    }
}

std::string ElfFile::read_raw(FileOffset offset, size_t size) const {
    if (file_) return read_at(file_, offset.value, size);
    const Bytes all = mapping_ ? mapping_.bytes() : memory_;
    return std::string(all.substr(std::min<u64>(offset.value, all.size()), size));
}

const std::string& ElfFile::content_hash() const {
    if (!content_hash_.empty()) return content_hash_;
    SHA1_CTX context;
    SHA1Init(&context);
    std::string block;
    for (FileOffset at; !(block = read_raw(at, hash_block)).empty(); at = at + block.size()) {
        SHA1Update(&context, reinterpret_cast<const u8*>(block.data()), block.size());
    }
    std::array<char, SHA1_DIGEST_STRING_LENGTH> digest{};
    return content_hash_ = SHA1End(&context, digest.data());
}

u32 ElfFile::crc32() const {
    uLong crc = 0;
    std::string block;
    for (FileOffset at; !(block = read_raw(at, hash_block)).empty(); at = at + block.size()) {
        crc = crc32_z(crc, reinterpret_cast<const Bytef*>(block.data()), block.size());
    }
    return static_cast<u32>(crc);
}

bool ElfFile::changed() const {
    struct stat now = file_ ? file_.status() : status_;
    if (mapping_ && (stat(path_.c_str(), &now) != 0 || now.st_ino != status_.st_ino || now.st_dev != status_.st_dev))
        return false;
    return now.st_size != status_.st_size || nanoseconds(now.st_mtim) != nanoseconds(status_.st_mtim);
}

void ElfFile::release_pages() const {
    if (mapping_) madvise(mapping_.data(), mapping_.bytes().size(), MADV_DONTNEED);
}

const Section* ElfFile::section(std::string_view name) const {
    for (const Section& candidate : sections_) {
        if (candidate.name == name && candidate.type != SHT_NOBITS) return &candidate;
    }
    return nullptr;
}

const Section* ElfFile::section_of_type(u32 type) const {
    for (const Section& candidate : sections_) {
        if (candidate.type == type) return &candidate;
    }
    return nullptr;
}

const Section* ElfFile::code_section_at(LinkAddress address) const {
    for (const Section& candidate : sections_) {
        if (candidate.is_code() && candidate.holds(address)) return &candidate;
    }
    return nullptr;
}

const Section* ElfFile::symbol_table() const { return section_of_type(SHT_SYMTAB); }

bool ElfFile::has_code() const {
    return sections_.empty() || std::any_of(sections_.begin(), sections_.end(),
                                            [](const Section& s) { return s.is_code() && s.type != SHT_NOBITS; });
}

bool ElfFile::has_dwarf() const { return section(".debug_info") != nullptr || section(".zdebug_info") != nullptr; }

bool ElfFile::names_local_functions() const {
    const Section* table = symbol_table();
    Elf_Data* data = table != nullptr ? table_of(*this, *table, ELF_T_SYM) : nullptr;
    GElf_Sym raw;
    for (int i = 0; gelf_getsym(data, i, &raw) != nullptr && GELF_ST_BIND(raw.st_info) == STB_LOCAL; ++i) {
        if (GELF_ST_TYPE(raw.st_info) == STT_FUNC) return true;
    }
    return false;
}

Bytes ElfFile::stored_content(const Section& section) const {
    const Elf_Data* data = elf_rawdata(elf_getscn(handle(), section.index), nullptr);
    return data != nullptr && data->d_buf != nullptr ? Bytes(static_cast<const char*>(data->d_buf), data->d_size)
                                                     : Bytes();
}

Bytes ElfFile::content(const Section& section) const {
    const bool packed = (section.flags & SHF_COMPRESSED) != 0 || section.name.starts_with(".zdebug");
    if (!packed && !inferred_sections_) return stored_content(section);
    const auto [entry, is_new] = contents_.try_emplace(section.index);
    if (is_new)
        entry->second =
            packed ? unpack(*this, section, stored_content(section)) : read_raw(section.offset, section.size);
    return entry->second;
}

std::vector<Symbol> ElfFile::symbols(const Section& table) const {
    std::vector<Symbol> all;
    Elf_Data* data = table_of(*this, table, ELF_T_SYM);
    if (data == nullptr || table.link >= sections_.size()) return all;
    const Bytes names = content(sections_[table.link]);
    const Section* large_indexes = section_of_type(SHT_SYMTAB_SHNDX);
    Elf_Data* indexes = large_indexes != nullptr && large_indexes->link == table.index
                            ? table_of(*this, *large_indexes, ELF_T_WORD)
                            : nullptr;
    const Section* versioning = table.type == SHT_DYNSYM ? section_of_type(SHT_GNU_versym) : nullptr;
    Elf_Data* versions = versioning != nullptr ? table_of(*this, *versioning, ELF_T_HALF) : nullptr;
    all.reserve(data->d_size / sizeof(Elf64_Sym));
    GElf_Sym raw;
    Elf32_Word large_index = 0;
    for (int i = 0; gelf_getsymshndx(data, indexes, i, &raw, &large_index) != nullptr; ++i) {
        const size_t index = raw.st_shndx == SHN_XINDEX      ? large_index
                             : raw.st_shndx >= SHN_LORESERVE ? 0
                                                             : raw.st_shndx;
        Symbol symbol{ByteReader(names.substr(std::min<size_t>(raw.st_name, names.size()))).c_string(),
                      {raw.st_value},
                      raw.st_size,
                      static_cast<u8>(GELF_ST_TYPE(raw.st_info)),
                      static_cast<u8>(GELF_ST_BIND(raw.st_info)),
                      index != 0 && index < sections_.size() ? &sections_[index] : nullptr};
        if (inferred_sections_) symbol.section = index != 0 ? code_section_at(symbol.address) : nullptr;
        constexpr GElf_Versym hidden = 0x8000;
        GElf_Versym version = 0;
        symbol.outdated = gelf_getversym(versions, i, &version) != nullptr && (version & hidden) != 0;
        if (relocatable_ && symbol.section != nullptr) symbol.address = symbol.section->address + raw.st_value;
        // The low bit marks Thumb code.
        if (machine_ == EM_ARM && symbol.type == STT_FUNC) symbol.address.value &= ~u64{1};
        all.push_back(symbol);
    }
    return all;
}

std::vector<Relocation> ElfFile::relocations(const Section& table) const {
    std::vector<Relocation> all;
    if (table.type != SHT_RELA && table.type != SHT_REL) return all;
    Elf_Data* data = table_of(*this, table, table.type == SHT_RELA ? ELF_T_RELA : ELF_T_REL);
    const auto add = [&all](u64 offset, u64 info, i64 addend) {
        all.push_back({offset, static_cast<u32>(GELF_R_TYPE(info)), static_cast<u32>(GELF_R_SYM(info)), addend});
    };
    GElf_Rela with_addend;
    for (int i = 0; gelf_getrela(data, i, &with_addend) != nullptr; ++i)
        add(with_addend.r_offset, with_addend.r_info, with_addend.r_addend);
    GElf_Rel plain;
    for (int i = 0; gelf_getrel(data, i, &plain) != nullptr; ++i) add(plain.r_offset, plain.r_info, 0);
    return all;
}

std::string ElfFile::read(LinkAddress address, size_t size) const {
    for (const Section& section : sections_) {
        if ((section.flags & SHF_ALLOC) == 0 || (section.flags & SHF_TLS) != 0 || !section.holds(address)) continue;
        const u64 distance = address - section.address;
        return section.type == SHT_NOBITS
                   ? ""
                   : read_raw(section.offset + distance, std::min<u64>(size, section.size - distance));
    }
    return read_segment(address, size);
}

std::string ElfFile::read_segment(LinkAddress address, size_t size) const {
    for (const Segment& segment : segments_) {
        const u64 distance = address - segment.address;
        if (distance < segment.file_size)
            return read_raw(segment.offset + distance, std::min<u64>(size, segment.file_size - distance));
    }
    return "";
}

std::optional<LinkAddress> ElfFile::to_link(FileOffset offset) const {
    for (const Segment& segment : segments_) {
        if (segment.executable && offset - segment.offset < segment.file_size)
            return segment.address + (offset - segment.offset);
    }
    return std::nullopt;
}

std::string build_id_in_notes(Bytes notes) {
    const auto padded = [](u64 size) { return (size + 3) / 4 * 4; };
    ByteReader in(notes, std::endian::native);
    while (in.remaining() >= sizeof(Elf32_Nhdr)) {
        const u32 name_size = in.read<u32>();
        const u32 size = in.read<u32>();
        const u32 type = in.read<u32>();
        if (padded(name_size) + padded(size) > in.remaining()) break;
        const Bytes name = in.take(padded(name_size));
        const Bytes content = in.take(padded(size)).substr(0, size);
        if (type == NT_GNU_BUILD_ID && name == Bytes("GNU\0", 4)) return to_hex(content);
    }
    return "";
}

}  // namespace kprof::binary
