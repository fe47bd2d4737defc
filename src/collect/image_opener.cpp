#include "collect/image_opener.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "binary/vdso.hpp"

namespace kprof::collect {

using binary::ElfFile;

namespace {

std::string describe_version(const struct stat& status) {
    return fmt::format("{} {} {} {}", status.st_dev, status.st_ino, status.st_size, nanoseconds(status.st_ctim));
}

/// Creating, writing and renaming a file all set its ctime, so one with an earlier ctime had its name and content then.
bool was_there_at(const struct stat& status, u64 time) {
    return nanoseconds(status.st_ctim) <= unix_time() - (monotonic_time() - time);
}

/// Whether paths may lead elsewhere from there. The mount tells namespaces apart, and kernels give it since 5.8.
bool is_other_root(const std::string& root) {
    const auto identify = [](const char* path) {
        struct statx status {};
        return statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &status) == 0 ? std::optional(status) : std::nullopt;
    };
    static const auto own = identify("/");
    const auto other = identify(root.c_str());
    if (!other) return errno != ENOENT && errno != ESRCH;
    return !(own && (other->stx_mask & STATX_MNT_ID) != 0 && other->stx_mnt_id == own->stx_mnt_id &&
             other->stx_ino == own->stx_ino);
}

}  // namespace

std::string plain_path(const events::MapRecord& mapping) {
    constexpr std::string_view mark = " (deleted)";
    return mapping.path.substr(0, mapping.path.size() - (mapping.path.ends_with(mark) ? mark.size() : 0));
}

LiveImageOpener::LiveImageOpener(std::string proc) : proc_(std::move(proc)) {}

OpenedImage LiveImageOpener::open(const events::MapRecord& mapping, u64 time, const std::vector<i32>& relatives) {
    const std::string process = fmt::format("{}/{}", proc_, mapping.task.pid);
    const std::string path = plain_path(mapping);
    std::vector<std::string> roots{process + "/root", ""};
    for (const i32 relative : relatives) roots.push_back(fmt::format("{}/{}/root", proc_, relative));

    OpenedImage image{.build_id = mapping.build_id};
    enum class Evidence { age, pinned, build_id };
    const auto attempt = [&](const std::string& place, Evidence evidence) {
        Descriptor descriptor = image.code || image.archive ? Descriptor() : open_regular(place);
        if (!descriptor) return;
        const struct stat status = descriptor.status();
        if (mapping.build_id.empty() && status.st_ino != mapping.inode) return;
        const bool is_old = was_there_at(status, time);
        if (!is_old && evidence == Evidence::age) return;
        Descriptor again = mapping.build_id.empty() ? open_regular(descriptor.path()) : Descriptor();
        auto file = ElfFile::open(std::move(descriptor), path, ElfFile::Access::copy);
        if (!file && again) image.archive = std::make_shared<binary::Archive>(std::move(again), path);
        if (!mapping.build_id.empty() && !(file && binary::same_build_id(file->build_id(), mapping.build_id))) return;
        if (file && mapping.build_id.empty() && evidence == Evidence::build_id) return;
        image.code = file;
        image.version = describe_version(status);
        image.came_late = file && evidence == Evidence::build_id;
    };
    for (const std::string& root : roots) attempt(root + path, Evidence::age);
    // These two lead to the inode that is mapped, whatever has become of its name, unless the process has moved on.
    attempt(fmt::format("{}/map_files/{:x}-{:x}", process, mapping.start.value, mapping.start.value + mapping.size),
            Evidence::pinned);
    std::error_code ignored;
    if (!image.code && (mapping.build_id.empty() ||
                        std::filesystem::read_symlink(process + "/exe", ignored).native().starts_with(path)))
        attempt(process + "/exe", Evidence::pinned);
    attempt(process + "/exe", Evidence::build_id);
    for (const std::string& root : roots) attempt(root + path, Evidence::build_id);
    if (!image.code) return image;

    image.build_id = image.code->build_id();
    if (image.code->may_have_debug_file()) {
        const std::string hash = image.build_id.empty() ? image.code->content_hash() : "";
        image.debug =
            binary::Finder({.access = ElfFile::Access::copy})
                .find({.build_id = image.build_id, .content_hash = hash, .paths = {path}, .root = roots.front()},
                      binary::Need::symbols, image.code);
    }
    return image;
}

std::optional<std::string> LiveImageOpener::version_of(const events::MapRecord& mapping, u64 time) {
    if (time >= seen_.since) seen_ = {.since = monotonic_time()};
    const std::string path = plain_path(mapping);
    const std::string root = fmt::format("{}/{}/root", proc_, mapping.task.pid);
    const auto [other_root, is_new] = seen_.has_other_root.try_emplace(mapping.task.pid);
    if (is_new) other_root->second = is_other_root(root);
    const struct stat* status = other_root->second ? status_of(root + path) : nullptr;
    if (status == nullptr) status = status_of(path);
    return status != nullptr && was_there_at(*status, time) ? std::optional(describe_version(*status)) : std::nullopt;
}

const struct stat* LiveImageOpener::status_of(const std::string& path) {
    const auto [entry, is_new] = seen_.files.try_emplace(path);
    if (struct stat status{}; is_new && stat(path.c_str(), &status) == 0) entry->second = status;
    return entry->second ? &*entry->second : nullptr;
}

std::optional<std::string> LiveImageOpener::read_memory(i32 pid, RuntimeAddress address, size_t size) {
    const Descriptor memory = open_regular(fmt::format("{}/{}/mem", proc_, pid));
    std::string bytes(size, '\0');
    const bool is_read =
        pread(memory.get(), bytes.data(), size, static_cast<off_t>(address.value)) == static_cast<ssize_t>(size);
    return is_read ? std::optional(bytes) : std::nullopt;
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
