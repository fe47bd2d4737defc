#pragma once

#include "binary/elf_file.hpp"

namespace kprof::binary {

/// A copy of this process's vdso, which has no file; null if it has none.
std::shared_ptr<ElfFile> own_vdso();

}  // namespace kprof::binary
