#include "python/source_files.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "base/file.hpp"
#include "base/procfs.hpp"
#include "base/text.hpp"

namespace kprof::python {
namespace {

constexpr size_t largest_file = size_t{64} << 20;

/// Such as <string> or <frozen os>.
bool is_no_file(const std::string& name) { return name.empty() || name.starts_with('<'); }

/// Where the process is, and where its shell says that it started.
std::vector<std::string> folders_of(const std::string& process) {
    std::vector<std::string> folders;
    std::error_code error;
    if (const auto current = std::filesystem::read_symlink(process + "/cwd", error); !error) folders.push_back(current);
    const std::string environment = read_file(process + "/environ").value_or("");
    for (const std::string_view variable : split(environment, '\0')) {
        if (variable.starts_with("PWD=/")) folders.emplace_back(variable.substr(4));
    }
    return folders;
}

}  // namespace

std::string SourceFiles::full_path(const std::string& name, i32 pid) {
    // A program may number such names without end.
    constexpr size_t most_files = 1 << 16;
    if (is_no_file(name)) return latest_.size() < most_files || latest_.contains(name) ? name : "<generated>";
    const auto normal = [](const std::filesystem::path& path) { return path.lexically_normal().string(); };
    if (name.starts_with('/')) return normal(name);

    const std::string process = fmt::format("{}/{}", proc_, pid);
    const std::vector<std::string> folders = folders_of(process);
    std::set<std::string>& earlier = meanings_[name];
    if (folders.empty()) return earlier.size() == 1 ? *earlier.begin() : normal(name);
    std::string found;
    for (const std::string& folder : folders) {
        const std::string path = normal(std::filesystem::path(folder) / name);
        const std::string root = process + "/root";
        if (!open_regular(root + path)) continue;
        if (!found.empty() && !is_same_file(root + found, root + path)) return normal(name);
        if (found.empty()) found = path;
    }
    return found.empty() ? normal(name) : *earlier.insert(found).first;
}

const SourceFiles::File& SourceFiles::find(const std::string& name, i32 pid, bool with_scopes) {
    const std::string path = full_path(name, pid);
    const std::string root = fmt::format("{}/{}/root", proc_, pid);
    const bool is_real = path.starts_with('/');
    Descriptor source = is_real ? open_regular(root + path) : Descriptor();
    File*& latest = latest_[path];
    if (!source && latest != nullptr && (latest->scopes || !with_scopes)) return *latest;
    if (!source && is_real && access(root.c_str(), F_OK) != 0) source = open_regular(path);

    const struct stat status = source ? source.status() : decltype(status){};
    const auto [entry, is_new] =
        files_.try_emplace({path, fmt::format("{} {} {}", status.st_ino, status.st_size, nanoseconds(status.st_ctim))});
    File& file = *(latest = &entry->second);
    if (!is_new && (file.scopes || !with_scopes)) return file;
    const std::string content = source ? read_at(source, 0, largest_file) : "";
    if (with_scopes) file.scopes.emplace(content);
    file.changed_at = nanoseconds(status.st_ctim);
    file.path = interner_.source_file(path);
    file.image = interner_.image({.name = is_no_file(path) ? path : std::string(base_name(path)),
                                  .path = is_no_file(path) ? "" : path,
                                  .kind = ImageKind::python,
                                  .naming = Naming::full,
                                  .content_hash = source ? sha1(content) : ""});
    return file;
}

std::string SourceFiles::qualify(const File& file, const std::string& name, u32 first_line, i32 pid) const {
    constexpr u64 clock_ticks = 30 * millisecond;
    const u64 start = unix_start_of(fmt::format("{}/{}", proc_, pid));
    return !file.scopes || (start != 0 && file.changed_at > start + clock_ticks)
               ? name
               : file.scopes->qualify(name, first_line);
}

}  // namespace kprof::python
