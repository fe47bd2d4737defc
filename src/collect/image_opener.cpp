#include "collect/image_opener.hpp"

#include "base/clock.hpp"
#include "base/text.hpp"
#include "binary/vdso.hpp"

namespace kprof::collect {

using binary::ElfFile;

std::string plain_path(const events::MapRecord& mapping) {
    constexpr std::string_view mark = " (deleted)";
    return mapping.path.substr(0, mapping.path.size() - (mapping.path.ends_with(mark) ? mark.size() : 0));
}

LiveImageOpener::LiveImageOpener(std::string proc) : proc_(std::move(proc)) {}

OpenedImage LiveImageOpener::open(const events::MapRecord& mapping, u64 time, const std::vector<i32>& relatives) {
    const std::string process = fmt::format("{}/{}", proc_, mapping.task.pid);
    const std::string path = plain_path(mapping);
    // These two lead to the inode that is mapped, whatever has become of its name.
    const std::vector<std::string> pinned{
        fmt::format("{}/map_files/{:x}-{:x}", process, mapping.start.value, mapping.start.value + mapping.size),
        process + "/exe"};
    std::vector<std::string> roots{process + "/root", ""};
    for (const i32 relative : relatives) roots.push_back(fmt::format("{}/{}/root", proc_, relative));

    const u64 mapped_at = unix_time() - (monotonic_time() - time);
    const auto attempt = [&](const std::string& place, bool is_pinned) -> std::shared_ptr<ElfFile> {
        Descriptor descriptor = open_regular(place);
        if (!descriptor) return nullptr;
        // An inode number may have gone to a new file, and a file may have been written over, since it was mapped.
        const struct stat status = descriptor.status();
        const bool same_inode =
            status.st_ino == mapping.inode && (is_pinned || nanoseconds(status.st_ctim) <= mapped_at);
        if (mapping.build_id.empty() && !same_inode) return nullptr;
        auto file = ElfFile::open(std::move(descriptor), path, ElfFile::Access::copy);
        return file && (mapping.build_id.empty() || binary::same_build_id(file->build_id(), mapping.build_id))
                   ? file
                   : nullptr;
    };
    OpenedImage image{.build_id = mapping.build_id};
    for (size_t i = 0; i < roots.size() && !image.code; ++i) image.code = attempt(roots[i] + path, false);
    for (size_t i = 0; i < pinned.size() && !image.code; ++i) image.code = attempt(pinned[i], true);
    if (!image.code) return image;

    image.build_id = image.code->build_id();
    if (!image.code->has_symbol_table()) {
        const std::string hash = image.build_id.empty() ? image.code->content_hash() : "";
        image.debug =
            binary::Finder({.access = ElfFile::Access::copy})
                .find({.build_id = image.build_id, .content_hash = hash, .paths = {path}, .root = roots.front()},
                      binary::Need::symbols, image.code.get());
    }
    return image;
}

OpenedImage LiveImageOpener::open_vdso(const events::MapRecord& mapping) {
    // A process of another word size has another vdso, and shows it by its addresses.
    const bool same_word_size = (mapping.start.value > UINT32_MAX) == (sizeof(void*) == 8);
    const auto vdso = same_word_size ? binary::own_vdso() : nullptr;
    if (!vdso) return {};
    return {
        vdso,
        binary::Finder({.access = ElfFile::Access::copy}).find({.build_id = vdso->build_id()}, binary::Need::symbols),
        vdso->build_id()};
}

Descriptor LiveImageOpener::open_jitdump(const events::MapRecord& mapping) {
    const std::string process = fmt::format("{}/{}", proc_, mapping.task.pid);
    for (const std::string& place : {process + "/root" + mapping.path, mapping.path}) {
        Descriptor file = open_regular(place, Links::refuse);
        if (file && file.status().st_ino == mapping.inode) return file;
    }
    return open_regular(
        fmt::format("{}/map_files/{:x}-{:x}", process, mapping.start.value, mapping.start.value + mapping.size));
}

}  // namespace kprof::collect
