#include "base/output_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <atomic>
#include <climits>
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

/// Creates `name` in the folder, with the permissions of the file `replaced` there, if there is one.
Descriptor create_successor(const Descriptor& folder, const std::string& name, const std::string& replaced) {
    const Descriptor old(openat(folder.get(), replaced.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    const struct stat before = old.status();
    const bool replaces = old && S_ISREG(before.st_mode);
    // In a shared folder, a stranger may have left a file in order to own the result.
    const bool is_trusted = replaces && (before.st_uid == geteuid() || before.st_uid == folder.status().st_uid);
    const mode_t mode = is_trusted ? 0600 : replaces ? (before.st_mode & 0666) | 0600 : 0666;
    Descriptor file(openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!file || !is_trusted) return file;

    const bool has_group = fchown(file.get(), before.st_uid, before.st_gid) == 0 ||
                           fchown(file.get(), static_cast<uid_t>(-1), before.st_gid) == 0;
    fchmod(file.get(), before.st_mode & (has_group ? 0777 : 0707));
    constexpr const char* access_list = "system.posix_acl_access";
    std::string list(XATTR_SIZE_MAX, '\0');
    const ssize_t size = getxattr(old.path().c_str(), access_list, list.data(), list.size());
    if (size > 0 && has_group) fsetxattr(file.get(), access_list, list.data(), static_cast<size_t>(size), 0);
    return file;
}

/// On a byte that no file has, so that other programs' locks on their parts of it mean nothing here.
struct flock writers_lock() {
    return {.l_type = F_WRLCK, .l_start = INT64_MAX - 1, .l_len = 1};
}

void mark_as_being_written(const Descriptor& file) {
    const struct flock lock = writers_lock();
    fcntl(file.get(), F_OFD_SETLK, &lock);
}

std::atomic<const char*> unpublished = nullptr;

constexpr int milliseconds_between_looks = 20;

}  // namespace

bool is_being_written(const Descriptor& file) {
    struct flock lock = writers_lock();
    return fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK &&
           lock.l_start == writers_lock().l_start;
}

OutputFile::OutputFile(const std::string& path, std::function<bool()> is_interrupted)
    : name_(path), target_(follow_own_links(path)), is_interrupted_(std::move(is_interrupted)) {
    struct stat status {};
    if (path.empty()) fail("the name of the output file is empty");
    if (path == "-") {
        file_ = Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    } else if (lstat(target_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        open_special();
    } else {
        open_temporary();
    }
    if (!file_) fail("cannot write {}: {}", path, describe_errno());
    if (S_ISREG(file_.status().st_mode)) is_interrupted_ = nullptr;
}

void OutputFile::open_special() {
    const Descriptor handle(open(target_.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    const struct stat status = handle.status();
    if (S_ISFIFO(status.st_mode) && geteuid() == 0 && status.st_uid != 0)
        fail("{0} is a FIFO that another user made; to write to it all the same, use `-o - >{0}`", name_);
    const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | (is_interrupted_ ? O_NONBLOCK : 0);
    struct stat end {};
    const bool is_fifo = stat(target_.c_str(), &end) == 0 && S_ISFIFO(end.st_mode);
    while (!(file_ = Descriptor(open(target_.c_str(), flags))) && errno == ENXIO && is_fifo) {
        if (is_interrupted_()) fail("interrupted while waiting for something to read {}", name_);
        poll(nullptr, 0, milliseconds_between_looks);
    }
    if (!file_) return;
    if (!S_ISLNK(status.st_mode) && file_.status().st_ino != status.st_ino)
        fail("{} was replaced while it was being opened", name_);
    fcntl(file_.get(), F_SETFL, flags & ~O_NONBLOCK);
}

void OutputFile::open_temporary() {
    if (is_being_written(open_regular(target_)))
        fail("another kprof is still recording into {}; wait for it, or choose another name with -o", name_);
    const std::filesystem::path target(target_);
    const Descriptor folder(open((target.parent_path() / ".").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    const std::string name = temporary_name();
    if (folder) file_ = create_successor(folder, name, target.filename());
    if (!file_) return;
    temporary_ = target.parent_path() / name;
    unpublished = temporary_.c_str();
    mark_as_being_written(file_);
}

OutputFile::~OutputFile() {
    if (temporary_.empty() || is_published_) return;
    unpublished = nullptr;
    unlink(temporary_.c_str());
}

void OutputFile::remove_unpublished() {
    if (const char* path = unpublished) unlink(path);
}

bool wait_for_room(int descriptor, const std::function<bool()>& is_interrupted) {
    // Long enough for a reader that is only slow, since Ctrl-C is also the usual way to end a recording.
    constexpr u64 patience = 2 * second;
    std::optional<u64> interrupted_at;
    for (pollfd entry{descriptor, POLLOUT, 0}; poll(&entry, 1, milliseconds_between_looks) <= 0;) {
        if (!interrupted_at && is_interrupted()) interrupted_at = monotonic_time();
        if (interrupted_at && monotonic_time() > *interrupted_at + patience) return false;
    }
    return true;
}

void OutputFile::write(Bytes bytes) {
    if (size_ == 0) start_ = bytes.substr(0, 256);
    size_ += bytes.size();
    if (!is_interrupted_) return write_all(file_, bytes, name_);
    // A pipe with any room takes this much without blocking.
    for (; !bytes.empty(); bytes.remove_prefix(std::min<size_t>(bytes.size(), PIPE_BUF))) {
        if (!wait_for_room(file_.get(), is_interrupted_))
            fail("interrupted while nothing was reading {}", name_ == "-" ? "standard output" : name_);
        write_all(file_, bytes.substr(0, PIPE_BUF), name_);
    }
}

void OutputFile::publish(Previous previous) {
    if (temporary_.empty() || is_published_) return;
    if (previous == Previous::keep_as_old && rename(target_.c_str(), (target_ + ".old").c_str()) != 0 &&
        errno != ENOENT) {
        fail("cannot rename {0} to {0}.old: {1}", target_, describe_errno());
    }
    if (rename(temporary_.c_str(), target_.c_str()) != 0) fail("cannot write {}: {}", name_, describe_errno());
    unpublished = nullptr;
    is_published_ = true;
}

std::string OutputFile::final_path() const {
    if (!is_published_) return name_;
    // Writing went on where it was, so a file that was emptied has its size again, and begins with zeros.
    const Descriptor again = open_regular(file_.path());
    if (static_cast<u64>(file_.status().st_size) != size_ || (again && read_at(again, 0, start_.size()) != start_))
        fail("something else wrote to {} while it was being written", name_);
    if (is_same_file(target_, file_.path())) return name_;
    std::error_code without_procfs;
    std::string place = std::filesystem::read_symlink(file_.path(), without_procfs);
    if (without_procfs) return name_;
    if (file_.status().st_nlink == 0) fail("{} was deleted or replaced while it was being written", name_);
    if (access(target_.c_str(), F_OK) == 0)
        fail("another file took the name {} while it was being written; this one is now {}", name_, place);
    return place;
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
    const Descriptor file = folder ? create_successor(folder, temporary, std::string(parts.back())) : Descriptor();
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
