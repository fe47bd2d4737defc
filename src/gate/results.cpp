#include "gate/results.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "base/output_file.hpp"
#include "base/text.hpp"

namespace kprof::gate {
namespace {

constexpr std::array<std::string_view, 4> report_names{"comment.md", "junit.xml", "diff.html", "result.json"};

/// For a path and for a link alike.
std::string plain_name(std::string name) {
    constexpr size_t longest = 100;
    name.resize(std::min(name.size(), longest));
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
    return name;
}

}  // namespace

Results::Results(std::string folder) : folder_(std::move(folder)) {
    while (folder_.size() > 1 && folder_.ends_with('/')) folder_.pop_back();
    if (!is_folder(folder_)) return;
    lock();
    std::string listed = read_file(path_below(folder_, std::string(manifest_name))).value_or("");
    // docs/gate.sh uses that folder too, and keeps no list.
    if (base_name(folder_) == usual_folder) listed += "\ncomment.md\njunit.xml\ndiff.html\nold.kprof\nnew.kprof";
    for (const std::string_view relative : split(listed, '\n')) remove(relative);
    remove(manifest_name);
}

void Results::lock() {
    lock_ = Descriptor(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!lock_) fail("cannot use {} for the results: {}", folder_, describe_errno());
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        fail("another gate is writing to {}; give -o another folder", folder_);
}

void Results::remove(std::string_view relative) const {
    // The list may have come with a checkout, so it leads no further than to a folder such as kprof makes.
    const size_t slash = relative.find('/');
    const std::string inner = slash == std::string::npos ? "" : plain_name(std::string(relative.substr(0, slash)));
    const std::string folder = inner.empty() ? folder_ : path_below(folder_, inner);
    if (!inner.empty() && std::filesystem::is_symlink(folder)) return;
    const std::string path = path_below(folder, std::string(base_name(relative)));
    if (unlink(path.c_str()) != 0 && errno != ENOENT && errno != ENOTDIR && errno != EISDIR)
        fail("cannot remove {}, which is left from an older run: {}", path, describe_errno());
    if (!inner.empty()) rmdir(folder.c_str());
}

void Results::claim() {
    std::error_code error;
    const bool is_new = std::filesystem::create_directories(folder_, error);
    if (error) fail("cannot use {} for the results: {}", folder_, error.message());
    if (!lock_) lock();
    if (is_new) write_below(folder_, ".gitignore", "*\n");
    write_below(folder_, std::string(manifest_name), "");
    for (const std::string_view name : report_names) remove(name);
}

std::string Results::add_folder(const std::string& benchmark) {
    std::string name = plain_name(benchmark);
    // One that is still there holds the user's own files.
    for (size_t number = 2; folders_.contains(name) || std::filesystem::exists(path_below(folder_, name)); ++number)
        name = fmt::format("{}-{}", plain_name(benchmark).substr(0, 90), number);
    folders_.insert(name);
    return name;
}

std::string Results::write(const std::string& relative, Bytes bytes) {
    manifest_ += relative + '\n';
    write_below(folder_, std::string(manifest_name), manifest_);
    write_below(folder_, relative, bytes);
    return path_below(folder_, relative);
}

}  // namespace kprof::gate
