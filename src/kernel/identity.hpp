#pragma once

#include <string>

#include "base/system_roots.hpp"
#include "binary/elf_file.hpp"

namespace kprof::kernel {

/// Which build of the kernel something is. Any part may be unknown.
struct Identity {
    std::string build_id;
    /// As `uname -r` and `uname -v` print them.
    std::string release;
    std::string version;

    static Identity running(const SystemRoots& roots = {});
    /// From its build-id and the banner in its data.
    /// Empty if the bytes have none.
    static Identity in_banner(Bytes data);
    static Identity of(const binary::ElfFile& vmlinux);

    enum class Match { same, same_version_string, different, unknown };
    [[nodiscard]] Match compare(const Identity& other) const;

    /// One line for an error.
    [[nodiscard]] std::string describe() const;
    /// What to install for this kernel's debug vmlinux, going by how its release is spelled.
    [[nodiscard]] std::string debug_package() const;
};

}  // namespace kprof::kernel
