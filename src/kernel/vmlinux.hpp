#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "binary/finder.hpp"
#include "kernel/identity.hpp"

namespace kprof::kernel {

/// A file that the user named as a kernel.
struct KernelFile {
    std::string path;
    /// For a vmlinuz, the ELF file inside; null if there is none that can be unpacked.
    std::shared_ptr<binary::ElfFile> elf;
    Identity identity;
    bool is_boot_image = false;
    bool has_banner = true;

    /// Throws if it is no kernel at all.
    static KernelFile open(const std::string& path);

    /// Throws an error of kind `wrong_build` unless this is `expected`, which `role` describes: "recorded" or
    /// "running". Returns a warning if the check was weaker than by build-id.
    [[nodiscard]] std::string verify(const Identity& expected, const std::string& role) const;
    /// Throws if it can give no names.
    void require_symbols(const Identity& expected) const;
};

/// Where distributions put this kernel's vmlinux.
binary::Wanted wanted_vmlinux(const Identity& identity, const std::string& debug_root);

/// The link address of `_text` or `_stext`.
std::optional<LinkAddress> find_base_symbol(const binary::ElfFile& vmlinux, std::string_view name);

}  // namespace kprof::kernel
