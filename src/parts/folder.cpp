#include "parts/folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "parts/names.hpp"

namespace kprof::parts {

Folder::Folder(const std::string& path) : prefix_(path.ends_with('/') ? path : path + '/') {
    std::error_code error;
    std::filesystem::create_directories(path, error);
    lock_ = Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!lock_ && errno == ENOTDIR) fail("{} is not a folder, which --rotate needs; give -o another name", path);
    if (!lock_) fail("cannot write into {}: {}", path, error ? error.message() : describe_errno());
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        fail("another kprof is still recording into {}; stop it, or choose another folder with -o", path);
}

std::vector<std::string> Folder::rescue(Reporter& reporter) const {
    std::vector<std::string> paths;
    for (const std::string& name : list_folder(prefix_)) {
        if (!is_open_part(name)) continue;
        const std::string path = path_of(name.substr(0, name.size() - open_suffix.size()));
        if (std::error_code error; std::filesystem::is_empty(path_of(name), error)) {
            unlink(path_of(name).c_str());
            reporter.warn(path + " is lost, since the recorder died before any of it was on the disk");
        } else if (rename(path_of(name).c_str(), path.c_str()) == 0) {
            reporter.warn(path + " is cut short, since the recorder that wrote it died");
            paths.push_back(path);
        }
    }
    return paths;
}

void Folder::make_room(u64 keep) const {
    constexpr u64 little = 1 << 20;
    if (std::error_code error; std::filesystem::space(prefix_, error).available >= little) return;
    std::vector<std::string> names = list_folder(prefix_);
    std::erase_if(names, std::not_fn(is_part));
    for (size_t oldest = 0; oldest + keep < names.size(); ++oldest) unlink(path_of(names[oldest]).c_str());
}

}  // namespace kprof::parts
