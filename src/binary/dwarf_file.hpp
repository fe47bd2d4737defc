#pragma once

#include <elfutils/libdw.h>

#include <deque>
#include <map>
#include <memory>

#include "binary/elf_file.hpp"

namespace kprof::binary {

/// libdw's view of chosen debug sections. It is handed their bytes rather than a file, since those may first have to be
/// unpacked, relocated or cut from a package, and since it would unpack every section, needed or not.
class DwarfFile {
public:
    /// By name, such as ".debug_info".
    using Sections = std::map<std::string, Bytes>;

    /// The bytes must outlive this. These throw, with the cause, if the sections can't be used.
    DwarfFile(std::shared_ptr<ElfFile> file, Sections sections);
    /// With the file's sections that tell of units, functions and lines; in a module, relocated.
    explicit DwarfFile(std::shared_ptr<ElfFile> file);

    [[nodiscard]] Dwarf* handle() const { return dwarf_.get(); }
    [[nodiscard]] const ElfFile& file() const { return *file_; }
    /// Empty if there is none.
    [[nodiscard]] Bytes section(const std::string& name) const;

private:
    void relocate();
    void open();

    std::shared_ptr<ElfFile> file_;
    Sections sections_;
    std::deque<std::string> own_bytes_;
    std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
};

/// The section of that name, such as ".debug_line", however it is packed. Empty if there is none; throws if damaged.
Bytes debug_section(const ElfFile& file, const std::string& name);

/// For libdw to read.
Elf_Data as_elf_data(Bytes bytes);

/// Whether debug information for code at this address can be real. Linkers leave what they discard near 0.
bool is_live_code(const ElfFile& file, u64 address);

}  // namespace kprof::binary
