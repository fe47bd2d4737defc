#include "base/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>

#include "base/limits.hpp"

namespace kprof {

Descriptor::~Descriptor() {
    const int saved = errno;
    if (number_ >= 0) close(number_);
    errno = saved;
}

struct stat Descriptor::status() const {
    struct stat status {};
    fstat(number_, &status);
    return status;
}

std::string Descriptor::path() const { return fmt::format("/proc/self/fd/{}", number_); }

Mapping Mapping::create(const Descriptor& file, size_t size, int protection, int flags) {
    Mapping mapping;
    void* data = mmap(nullptr, size, protection, flags, file.get(), 0);
    if (data == MAP_FAILED) return mapping;
    mapping.data_ = static_cast<char*>(data);
    mapping.size_ = size;
    return mapping;
}

Mapping::~Mapping() {
    if (data_ != nullptr) munmap(data_, size_);
}

Descriptor open_regular(const std::string& path, Links links) {
    const int flags = O_CLOEXEC | (links == Links::refuse ? O_NOFOLLOW : 0);
    // Merely opening a device can have effects, so look first through a handle that opens nothing.
    const Descriptor handle(open(path.c_str(), O_PATH | flags));
    if (!handle) return {};
    const mode_t mode = handle.status().st_mode;
    if (!S_ISREG(mode)) {
        errno = S_ISDIR(mode) ? EISDIR : EINVAL;
        return {};
    }
    Descriptor file(open(handle.path().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (file || errno != ENOENT) return file;
    // There is no procfs, as in a bare chroot.
    file = Descriptor(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | flags));
    return file && S_ISREG(file.status().st_mode) ? std::move(file) : Descriptor();
}

size_t append_from(const Descriptor& file, u64 offset, size_t most, std::string& bytes) {
    const size_t before = bytes.size();
    bytes.resize(before + most);
    ssize_t got = 0;
    do {
        got = pread(file.get(), bytes.data() + before, most, static_cast<off_t>(offset));
    } while (got < 0 && errno == EINTR);
    bytes.resize(before + static_cast<size_t>(std::max<ssize_t>(got, 0)));
    return bytes.size() - before;
}

std::string read_at(const Descriptor& file, u64 offset, size_t most) {
    std::string bytes;
    // procfs gives a page at a time, however much is asked for.
    for (size_t got = 2048; got != 0 && bytes.size() < most;)
        got = append_from(file, offset + bytes.size(), std::min(2 * got + 256, most - bytes.size()), bytes);
    return bytes;
}

std::optional<std::string> read_file(const std::string& path) {
    const Descriptor file = open_regular(path);
    if (!file) return std::nullopt;
    if (static_cast<u64>(file.status().st_size) > limits::inflated_bytes) {
        errno = EFBIG;
        return std::nullopt;
    }
    return read_at(file, 0, limits::inflated_bytes);
}

std::string read_line(const std::string& path) {
    const std::optional<std::string> text = read_file(path);
    return text ? text->substr(0, text->find('\n')) : "";
}

std::vector<std::string> list_folder(const std::string& path) {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
        names.push_back(entry->path().filename());
    }
    std::sort(names.begin(), names.end());
    return names;
}

bool is_folder(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_same_file(const std::string& a, const std::string& b) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(a, ignored) && std::filesystem::equivalent(a, b, ignored);
}

std::string absolute_path(const std::string& path) {
    std::error_code error;
    const std::filesystem::path absolute = std::filesystem::absolute(path, error);
    return error ? path : absolute.string();
}

void write_all(const Descriptor& file, Bytes bytes, const std::string& name) {
    while (!bytes.empty()) {
        const ssize_t written = write(file.get(), bytes.data(), bytes.size());
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) fail("cannot write {}: {}", name, describe_errno());
        bytes.remove_prefix(static_cast<size_t>(written));
    }
}

}  // namespace kprof
