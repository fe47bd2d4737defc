#include "base/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/environment.hpp"

namespace kprof {
namespace {

/// A stream can be larger than memory, so it goes to a nameless file where one can be had.
Descriptor spool(const Descriptor& stream, const std::string& name) {
    Descriptor copy(open(environment("TMPDIR", "/tmp").c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
    if (!copy) copy = Descriptor(memfd_create("kprof-input", MFD_CLOEXEC));
    std::string buffer(1 << 18, '\0');
    while (true) {
        const ssize_t got = read(stream.get(), buffer.data(), buffer.size());
        if (got == 0) return copy;
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) fail("cannot read {}: {}", name, describe_errno());
        write_all(copy, Bytes(buffer.data(), static_cast<size_t>(got)), "a temporary copy of " + name);
    }
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : path_(path),
      file_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_) fail("cannot read {}: {}", path, describe_errno());
    const struct stat status = file_.status();
    if (S_ISDIR(status.st_mode)) fail("{} is a folder; name a file in it", path);
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) fail("{} is a device; name a file or a pipe", path);
    // Files of procfs claim to be empty.
    if (!S_ISREG(status.st_mode) || status.st_size == 0) file_ = spool(file_, path);
    // Before the size, or a longer file written between the two would pass for this one having grown.
    constexpr size_t telling_bytes = 4096;
    start_ = read_at(file_, 0, telling_bytes);
    status_ = file_.status();
    if (status_.st_size == 0) return;
    mapping_ = Mapping::create(file_, static_cast<size_t>(status_.st_size), PROT_READ, MAP_PRIVATE);
    if (!mapping_ && errno == ENOMEM) throw std::bad_alloc();
    if (!mapping_) fail("cannot read {}: {}", path, describe_errno());
}

void InputFile::require_unchanged() const {
    const struct stat now = file_.status();
    const bool is_as_it_was = now.st_size == status_.st_size
                                  ? nanoseconds(now.st_mtim) == nanoseconds(status_.st_mtim)
                                  : now.st_size > status_.st_size && bytes().starts_with(start_);
    if (!is_as_it_was) fail("{} changed while it was being read; try again when nothing writes to it", path_);
}

void InputFile::release_before(size_t offset) const {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    madvise(mapping_.data(), std::min(offset, bytes().size()) / page * page, MADV_DONTNEED);
}

}  // namespace kprof
