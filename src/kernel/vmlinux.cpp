#include "kernel/vmlinux.hpp"

#include "base/compression.hpp"
#include "base/input_file.hpp"
#include "base/text.hpp"

namespace kprof::kernel {
namespace {

// Offsets in the header of x86's boot protocol.
constexpr size_t setup_sectors = 0x1f1;
constexpr size_t header_magic = 0x202;
constexpr size_t version_pointer = 0x20e;
constexpr size_t payload_offset = 0x248;

bool is_x86_image(Bytes file) { return file.size() > payload_offset + 8 && file.substr(header_magic, 4) == "HdrS"; }

KernelFile open_x86_image(const std::string& path, Bytes file) {
    KernelFile kernel{.path = path, .is_boot_image = true};
    std::string_view banner =
        ByteReader(
            file.substr(std::min(file.size(), size_t{0x200} + ByteReader(file.substr(version_pointer)).read<u16>())))
            .c_string();
    if (const size_t hash = banner.find('#'); hash != std::string_view::npos)
        kernel.identity.version = banner.substr(hash);
    kernel.identity.release = next_word(banner);
    try {
        ByteReader fields(file.substr(payload_offset));
        ByteReader whole(file);
        whole.skip((static_cast<u8>(file[setup_sectors]) + u64{1}) * 512 + fields.read<u32>());
        const Bytes payload = whole.take(fields.read<u32>());
        // The payload ends with its unpacked size.
        if (detect_compression(payload))
            kernel.elf = binary::ElfFile::from_bytes(decompress(payload, Trailer::ignore), path);
    } catch (const Error&) {
        // The version string in the header still tells which kernel it is.
    }
    if (kernel.elf) kernel.identity.build_id = kernel.elf->build_id();
    return kernel;
}

/// AArch64 boots from the bare contents of memory, which may be compressed as a whole or within a program for EFI.
std::optional<KernelFile> open_arm64_image(const std::string& path, Bytes file) {
    constexpr size_t header_size = 64;
    const auto is_image = [](Bytes bytes) { return bytes.size() > header_size && bytes.substr(56, 4) == "ARM\x64"; };
    Bytes packed = file;
    if (file.size() > header_size && file.starts_with("MZ") && file.substr(4, 4) == "zimg") {
        ByteReader fields(file.substr(8));
        packed = file.substr(std::min<size_t>(fields.read<u32>(), file.size()));
        packed = packed.substr(0, fields.read<u32>());
    }
    const std::string unpacked = detect_compression(packed) ? decompress(packed, Trailer::ignore) : "";
    const Bytes image = unpacked.empty() ? file : unpacked;
    if (!is_image(image)) return std::nullopt;
    return KernelFile{.path = path, .identity = Identity::in_banner(image), .is_boot_image = true};
}

}  // namespace

KernelFile KernelFile::open(const std::string& path) {
    const InputFile file(path);
    if (is_x86_image(file.bytes())) return open_x86_image(path, file.bytes());
    KernelFile kernel{.path = path, .elf = binary::ElfFile::open(path)};
    if (const auto image = kernel.elf ? std::nullopt : open_arm64_image(path, file.bytes())) return *image;
    if (!kernel.elf) fail("{} is not a kernel: -k takes the ELF file vmlinux, and --kallsyms a list of symbols", path);
    if (kernel.elf->sections().empty()) fail("{} is damaged or cut short: its sections can't be read", path);
    kernel.identity = Identity::of(*kernel.elf);
    kernel.has_banner = !kernel.identity.release.empty();
    return kernel;
}

std::string KernelFile::verify(const Identity& expected, const std::string& role) const {
    const Identity::Match match = expected.compare(identity);
    const bool foreign = match == Identity::Match::unknown && !expected.build_id.empty();
    if (match == Identity::Match::different || foreign) {
        throw Error(
            fmt::format("{} is not the kernel that {}\n  {:<9} {}\n  {:<9} {}\n{}Install {} (no reboot is needed), or "
                        "leave out -k.",
                        path, role == "running" ? "is running" : "was recorded", role, expected.describe(), "file",
                        identity.describe() + (has_banner ? "" : "  (it has no kernel's banner)"),
                        is_boot_image ? "It is also a boot image (vmlinuz), which has no symbols. " : "",
                        expected.debug_package()),
            Error::Kind::wrong_build);
    }
    if (match == Identity::Match::same) return "";
    if (match == Identity::Match::unknown)
        return fmt::format("kernel names from {} are unverified: the recording doesn't say which kernel it is of",
                           path);
    return fmt::format(
        "{} was matched by its version string, which is weaker than by build-id: a rebuild may have the same one",
        path);
}

void KernelFile::require_symbols(const Identity& expected) const {
    if (!is_boot_image && elf->has_symbol_table()) return;
    fail("{} is the right kernel, but {}, which has no symbols; install {} and name its vmlinux, or leave out -k", path,
         is_boot_image ? "a boot image (vmlinuz)" : "a stripped copy", expected.debug_package());
}

binary::Wanted wanted_vmlinux(const Identity& identity, const std::string& debug_root) {
    const std::string& release = identity.release;
    return {.name = "vmlinux",
            .build_id = identity.build_id,
            .paths = {debug_root + "/boot/vmlinux-" + release, debug_root + "/lib/modules/" + release + "/vmlinux",
                      "/boot/vmlinux-" + release, "/lib/modules/" + release + "/build/vmlinux",
                      "/lib/modules/" + release + "/vmlinux", "/usr/lib/modules/" + release + "/vmlinux"},
            .file_names = {"vmlinux", "vmlinux-" + release}};
}

std::optional<LinkAddress> find_base_symbol(const binary::ElfFile& vmlinux, std::string_view name) {
    const binary::Section* table = vmlinux.symbol_table();
    if (table == nullptr) return std::nullopt;
    for (const binary::Symbol& symbol : vmlinux.symbols(*table)) {
        if (symbol.name == name) return symbol.address;
    }
    return std::nullopt;
}

}  // namespace kprof::kernel
