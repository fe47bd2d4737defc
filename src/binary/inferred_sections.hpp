#pragma once

#include "binary/elf_file.hpp"

namespace kprof::binary {

/// For a file without section headers: its code, exported symbols, relocations and call frame information, found as the
/// dynamic loader finds them. What is damaged is left out.
std::vector<Section> infer_sections(const ElfFile& file);

}  // namespace kprof::binary
