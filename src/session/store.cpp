#include "session/store.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace kprof::session {
namespace {

std::string default_location() {
    if (!environment("KPROF_SESSION_DIR").empty()) return absolute_path(environment("KPROF_SESSION_DIR"));
    if (environment("XDG_STATE_HOME").starts_with('/')) return environment("XDG_STATE_HOME") + "/kprof";
    const passwd* user = getpwuid(geteuid());
    const std::string home = environment("HOME").empty() && user != nullptr ? user->pw_dir : environment("HOME");
    if (home.empty()) fail("there is no home folder to keep sessions in; set KPROF_SESSION_DIR");
    return home + "/.local/state/kprof";
}

}  // namespace

Store::Store(Missing missing) : location_(default_location()) {
    // The given folder may be anybody's to read, so everything lives in a private one inside it.
    const std::string inner = location_ + "/sessions";
    if (missing == Missing::create) {
        std::error_code ignored;
        std::filesystem::create_directories(std::filesystem::path(location_).parent_path(), ignored);
        mkdir(location_.c_str(), 0700);
        mkdir(inner.c_str(), 0700);
    }
    folder_ = Descriptor(open(inner.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!folder_ && errno == ENOENT && missing == Missing::refuse)
        fail("there are no sessions in {}; begin one with `kprof session start`, or use sudo if it was begun so",
             location_);
    if (!folder_)
        fail("cannot use the sessions in {}: {}; only their owner can, and KPROF_SESSION_DIR names another folder",
             location_, describe_errno());
    const struct stat status = folder_.status();
    if (status.st_uid != geteuid())
        fail("the sessions in {} belong to another user; set KPROF_SESSION_DIR to a folder of your own", location_);
    if ((status.st_mode & 077) != 0) fail("other users can get into {0}; run `chmod 700 {0}`", inner);
    mkdir(path("data").c_str(), 0700);
}

std::optional<Store::Latest> Store::latest() {
    std::optional<Latest> found;
    try {
        const Store store(Missing::refuse);
        for (const std::string& name : store.names()) {
            const std::string folder = store.folder_of_session(name);
            const std::vector<std::string> entries = list_folder(folder);
            const Descriptor last = entries.empty() ? Descriptor() : open_regular(folder + "/" + entries.back());
            if (!last) continue;
            const Latest session{name, nanoseconds(last.status().st_mtim)};
            if (name == current) return session;
            if (!found || session.written > found->written) found = session;
        }
    } catch (const Error&) {
        // Whoever asks for a session by name is told what is wrong with the folder.
    }
    return found;
}

std::string Store::folder_of_session(const std::string& name) const {
    if (name.empty() || name.size() > 200 || name.starts_with('.') || contains(name, "/") || printable(name) != name) {
        fail("'{}' can't name a session: a name has no '/' or control characters, and doesn't start with '.'", name);
    }
    return path("data/" + name);
}

std::vector<std::string> Store::names() const { return list_folder(path("data")); }

std::vector<Store::Segment> Store::segments(const std::string& name) const {
    const std::string folder = folder_of_session(name);
    std::vector<Segment> found;
    for (const std::string& entry : list_folder(folder)) {
        const std::string file_path = fmt::format("{}/{}", folder, entry);
        const Descriptor file = open_regular(file_path);
        // An empty one is from a recorder that was stopped before its first write.
        if (file && file.status().st_size != 0) found.push_back({file_path, flock(file.get(), LOCK_SH | LOCK_NB) != 0});
    }
    if (found.empty() && name == current) fail("the current session has no data; begin with `kprof session start`");
    if (found.empty()) fail("there is no session '{}' in {}{}", name, location_, suggest(name, names()));
    return found;
}

Descriptor Store::add_segment() const {
    const std::string folder = folder_of_session(current);
    mkdir(folder.c_str(), 0700);
    for (size_t number = list_folder(folder).size() + 1;; ++number) {
        Descriptor file(
            open(fmt::format("{}/{:06}.kprof", folder, number).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (file && flock(file.get(), LOCK_EX) == 0) return file;
        if (errno != EEXIST) fail("cannot write in {}: {}", location_, describe_errno());
    }
}

void Store::check_new_name(const std::string& name) const {
    if (name == current || is_folder(folder_of_session(name)))
        fail("there is already a session '{}'; choose another name", name);
    static_cast<void>(segments(current));
}

void Store::save(const std::string& name) const {
    check_new_name(name);
    // Renaming can replace only an empty folder, so no data is ever overwritten.
    if (rename(folder_of_session(current).c_str(), folder_of_session(name).c_str()) != 0)
        fail("cannot save the session '{}': {}", name, describe_errno());
}

void Store::reset() const {
    std::error_code error;
    std::filesystem::remove_all(folder_of_session(current), error);
    if (error) fail("cannot clear the current session in {}: {}", location_, error.message());
}

Descriptor Store::lock(const std::string& name) const {
    Descriptor file(open(path(name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!file || flock(file.get(), LOCK_EX) != 0)
        fail("cannot lock the sessions in {}: {}", location_, describe_errno());
    return file;
}

}  // namespace kprof::session
