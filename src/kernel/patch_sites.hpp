#pragma once

#include <map>
#include <string_view>

#include "binary/elf_file.hpp"

namespace kprof::kernel {

struct PatchSite {
    /// What the kernel may put there, as a noun.
    std::string_view kind;
    u64 size = 1;
};

/// The places that a vmlinux or a module lists for the kernel to rewrite.
std::map<LinkAddress, PatchSite> patch_sites(const binary::ElfFile& file);

}  // namespace kprof::kernel
