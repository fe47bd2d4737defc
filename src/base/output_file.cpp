#include "base/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace kprof {
namespace {

std::string follow_own_links(const std::string& path) {
    std::filesystem::path current = path;
    for (int hops = 0; hops < 40; ++hops) {
        struct stat status {};
        if (lstat(current.c_str(), &status) != 0 || !S_ISLNK(status.st_mode)) return current;
        // /dev/stdout and /dev/fd/N end in a link of procfs that names no path.
        if (current.string().starts_with("/proc/") || current.string().starts_with("/dev/fd/")) return current;
        if (status.st_uid != geteuid() && status.st_uid != 0) {
            fail("{} is a symbolic link that another user made; remove it or choose another name", current.string());
        }
        std::error_code error;
        current = current.parent_path() / std::filesystem::read_symlink(current, error);
    }
    fail("cannot write {}: {}", path, describe_errno(ELOOP));
}

std::string temporary_name() { return fmt::format(".kprof-{}-{:x}", getpid(), monotonic_time()); }

}  // namespace

OutputFile::OutputFile(const std::string& path) : name_(path), target_(follow_own_links(path)) {
    struct stat status {};
    if (path.empty()) fail("the name of the output file is empty");
    if (path == "-") {
        file_ = Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    } else if (lstat(target_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        file_ = Descriptor(open(target_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY));
    } else {
        temporary_ = std::filesystem::path(target_).parent_path() / temporary_name();
        file_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    }
    if (!file_) fail("cannot write {}: {}", path, describe_errno());
}

OutputFile::~OutputFile() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(Bytes bytes) {
    write_all(file_, bytes, name_);
    size_ += bytes.size();
}

void OutputFile::publish(Previous previous) {
    if (temporary_.empty()) return;
    if (previous == Previous::keep_as_old && rename(target_.c_str(), (target_ + ".old").c_str()) != 0 &&
        errno != ENOENT) {
        fail("cannot rename {0} to {0}.old: {1}", target_, describe_errno());
    }
    if (rename(temporary_.c_str(), target_.c_str()) != 0) fail("cannot write {}: {}", name_, describe_errno());
    temporary_.clear();
}

std::string path_below(const std::string& root, const std::string& relative) {
    return root + (std::filesystem::path("/") / relative).lexically_normal().string();
}

void write_below(const std::string& root, const std::string& relative, Bytes bytes) {
    const std::string inside = path_below("", relative);
    const std::vector<std::string_view> parts = split(inside, '/');
    if (parts.empty()) fail("cannot write '{}' in {}: it names no file", relative, root);
    std::error_code ignored;
    std::filesystem::create_directories(root, ignored);
    Descriptor folder(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    for (size_t i = 0; folder && i + 1 < parts.size(); ++i) {
        const std::string part(parts[i]);
        mkdirat(folder.get(), part.c_str(), 0777);
        folder = Descriptor(openat(folder.get(), part.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    }
    const std::string name = root + inside;
    const std::string temporary = temporary_name();
    const Descriptor file(
        folder ? openat(folder.get(), temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1);
    if (!file) fail("cannot write {}: {}", name, describe_errno());
    try {
        write_all(file, bytes, name);
        if (renameat(folder.get(), temporary.c_str(), folder.get(), std::string(parts.back()).c_str()) != 0) {
            fail("cannot write {}: {}", name, describe_errno());
        }
    } catch (const Error&) {
        unlinkat(folder.get(), temporary.c_str(), 0);
        throw;
    }
}

}  // namespace kprof
