#include "binary/vdso.hpp"

#include <link.h>
#include <sys/auxv.h>

namespace kprof::binary {

std::shared_ptr<ElfFile> own_vdso() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
    if (header == nullptr) return nullptr;
    const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
    return ElfFile::from_bytes(std::string(reinterpret_cast<const char*>(header), size), "[vdso]");
}

}  // namespace kprof::binary
