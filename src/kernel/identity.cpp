#include "kernel/identity.hpp"

#include "base/text.hpp"
#include "binary/finder.hpp"

namespace kprof::kernel {

Identity Identity::running(const SystemRoots& roots) {
    return {binary::build_id_in_notes(read_file(roots.sys + "/kernel/notes").value_or("")),
            read_line(roots.proc + "/sys/kernel/osrelease"), read_line(roots.proc + "/sys/kernel/version")};
}

Identity Identity::in_banner(Bytes data) {
    constexpr std::string_view opening = "Linux version ";
    for (size_t at = data.find(opening); at != Bytes::npos; at = data.find(opening, at + 1)) {
        std::string_view banner = ByteReader(data.substr(at + opening.size())).c_string();
        const size_t version = banner.rfind(") #");
        // The build leaves behind a draft of the banner, without the number after '#'.
        if (version == std::string_view::npos || banner.substr(version).starts_with(") # ")) continue;
        Identity identity{.version = std::string(trim(banner.substr(version + 2)))};
        identity.release = next_word(banner);
        return identity;
    }
    return {};
}

Identity Identity::of(const binary::ElfFile& vmlinux) {
    Identity identity;
    for (const char* name : {".rodata", ".data"}) {
        const binary::Section* section = vmlinux.section(name);
        if (section != nullptr && !vmlinux.is_relocatable() && identity.release.empty())
            identity = in_banner(vmlinux.content(*section));
    }
    identity.build_id = vmlinux.build_id();
    return identity;
}

Identity::Match Identity::compare(const Identity& other) const {
    if (!build_id.empty() && !other.build_id.empty())
        return binary::same_build_id(build_id, other.build_id) ? Match::same : Match::different;
    if (release.empty() || other.release.empty()) return Match::unknown;
    // uname keeps only the first 64 characters of the version.
    const bool same_version =
        version.empty() || other.version.empty() || version.substr(0, 64) == other.version.substr(0, 64);
    return release == other.release && same_version ? Match::same_version_string : Match::different;
}

std::string Identity::describe() const {
    return std::string(trim(fmt::format("{}  {} {}", build_id.empty() ? "(no build-id)" : build_id, release, version)));
}

std::string Identity::debug_package() const {
    // perf.data has only the release.
    const auto has_flavour = [this](std::string_view flavour) { return version.empty() && release.ends_with(flavour); };
    if (contains(version, "Debian") || has_flavour("-amd64") || has_flavour("-arm64"))
        return fmt::format("linux-image-{}-dbg", release);
    if (contains(version, "Ubuntu") || has_flavour("-generic")) return fmt::format("linux-image-{}-dbgsym", release);
    if (contains(release, ".fc") || contains(release, ".el") || contains(release, ".amzn"))
        return fmt::format("kernel-debuginfo-{}", release);
    return release.empty() ? "that kernel's debug package" : fmt::format("the debug package of {}", release);
}

}  // namespace kprof::kernel
