#pragma once

#include <string>
#include <vector>

#include "binary/elf_file.hpp"

/// What libdw leaves to its caller.
namespace kprof::binary {

/// Unpacks the debug sections and, in a module, applies their relocations. Throws if that can't be done.
void prepare_debug_sections(const ElfFile& file);

/// The MD5, or "", of each file in the DWARF 5 line table at that offset.
std::vector<std::string> line_table_checksums(const ElfFile& file, u64 offset);

}  // namespace kprof::binary
