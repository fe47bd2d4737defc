#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"

struct Elf;

namespace kprof::binary {

struct Section {
    std::string name;
    size_t index = 0;
    u32 type = 0;
    u64 flags = 0;
    /// A module's sections all claim address 0, so they are given the places that the kernel would give them.
    LinkAddress address;
    FileOffset offset;
    u64 size = 0;
    u64 entry_size = 0;
    u32 link = 0;
    u32 info = 0;

    [[nodiscard]] bool is_code() const;
    [[nodiscard]] bool holds(LinkAddress place) const { return place - address < size; }
};

struct Segment {
    LinkAddress address;
    FileOffset offset;
    u64 file_size = 0;
    u64 memory_size = 0;
    bool executable = false;
};

struct Symbol {
    std::string_view name;
    LinkAddress address;
    u64 size = 0;
    u8 type = 0;
    u8 binding = 0;
    /// Null for undefined and absolute symbols.
    const Section* section = nullptr;
    /// A version that is kept only for old programs.
    bool outdated = false;
};

struct Relocation {
    u64 offset = 0;
    u32 type = 0;
    u32 symbol = 0;
    i64 addend = 0;
};

/// One ELF file, which may be compressed as a whole. For use by one thread at a time.
class ElfFile {
public:
    /// Copying survives a file that is truncated while in use. It holds a descriptor or, when those run short,
    /// reads a small file whole. Mapping suits huge debug files, and holds none.
    enum class Access { copy, map };

    /// These return null for what is not an ELF file. A path may be that of an archive's member (see archive.hpp).
    static std::shared_ptr<ElfFile> open(const std::string& path, Access access = Access::map);
    static std::shared_ptr<ElfFile> open(Descriptor file, const std::string& path, Access access);
    static std::shared_ptr<ElfFile> from_bytes(std::string bytes, const std::string& path);

    [[nodiscard]] const std::string& path() const { return path_; }
    /// In hexadecimal; empty if there is none.
    [[nodiscard]] const std::string& build_id() const { return build_id_; }
    [[nodiscard]] const std::string& content_hash() const;
    [[nodiscard]] u32 crc32() const;
    /// Whether the file has been written to since it was opened.
    [[nodiscard]] bool changed() const;
    [[nodiscard]] const struct stat& status() const { return status_; }

    [[nodiscard]] u16 machine() const { return machine_; }
    [[nodiscard]] size_t word_size() const { return word_size_; }
    [[nodiscard]] std::endian byte_order() const { return byte_order_; }
    [[nodiscard]] bool is_relocatable() const { return relocatable_; }
    [[nodiscard]] LinkAddress entry() const { return entry_; }

    [[nodiscard]] std::span<const Segment> segments() const { return segments_; }
    /// Without section headers, those that the program headers lead to.
    [[nodiscard]] std::span<const Section> sections() const { return sections_; }
    /// Only a section whose content is in this file.
    [[nodiscard]] const Section* section(std::string_view name) const;
    [[nodiscard]] const Section* section_of_type(u32 type) const;
    [[nodiscard]] const Section* code_section_at(LinkAddress address) const;
    /// `.symtab`, which stripping removes.
    [[nodiscard]] const Section* symbol_table() const;
    [[nodiscard]] bool has_symbol_table() const { return symbol_table() != nullptr; }
    /// Whether `.symtab` still has the functions that aren't exported, which `strip -x` removes.
    [[nodiscard]] bool names_local_functions() const;
    [[nodiscard]] bool may_have_debug_file() const {
        return section(".gnu_debuglink") != nullptr || !names_local_functions();
    }
    [[nodiscard]] bool has_inferred_sections() const { return inferred_sections_; }
    [[nodiscard]] bool has_code() const;
    [[nodiscard]] bool has_dwarf() const;

    /// Decompressed if need be; empty if damaged. It lives as long as this object, and belongs to it alone.
    [[nodiscard]] Bytes content(const Section& section) const;
    [[nodiscard]] std::vector<Symbol> symbols(const Section& table) const;
    [[nodiscard]] std::vector<Relocation> relocations(const Section& table) const;
    /// Up to `size` bytes as they would be in memory.
    [[nodiscard]] std::string read(LinkAddress address, size_t size) const;
    /// The same, across the ends of sections.
    [[nodiscard]] std::string read_segment(LinkAddress address, size_t size) const;
    [[nodiscard]] std::string read_raw(FileOffset offset, size_t size) const;
    [[nodiscard]] std::optional<LinkAddress> to_link(FileOffset offset) const;

    /// Lets the mapped pages that have been looked at leave memory.
    void release_pages() const;

    /// For the libdw calls in this folder.
    [[nodiscard]] Elf* handle() const { return elf_.get(); }

private:
    ElfFile() = default;
    bool load_headers();
    void load_sections();
    void lay_out_module();
    [[nodiscard]] Bytes stored_content(const Section& section) const;

    std::string path_;
    /// The bytes are in one of these three.
    Descriptor file_;
    Mapping mapping_;
    std::string memory_;
    /// Sections that had to be unpacked or read whole, by index.
    mutable std::map<size_t, std::string> contents_;
    std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, nullptr};
    struct stat status_ {};
    std::string build_id_;
    mutable std::string content_hash_;
    u16 machine_ = 0;
    size_t word_size_ = 8;
    std::endian byte_order_ = std::endian::little;
    bool relocatable_ = false;
    bool inferred_sections_ = false;
    LinkAddress entry_;
    std::vector<Segment> segments_;
    std::vector<Section> sections_;
};

/// The build-id in a sequence of ELF notes, as sysfs has them for the kernel and its modules.
std::string build_id_in_notes(Bytes notes);

}  // namespace kprof::binary
