#include "parts/recording_in_parts.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "parts/names.hpp"
#include "record/facts.hpp"

namespace kprof::parts {
namespace {

Descriptor claim_folder(const std::string& path) {
    std::error_code error;
    std::filesystem::create_directories(path, error);
    Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder && errno == ENOTDIR) fail("{} is not a folder, which --rotate needs; give -o another name", path);
    if (!folder) fail("cannot write into {}: {}", path, error ? error.message() : describe_errno());
    if (flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        fail("another kprof is still recording into {}; stop it, or choose another folder with -o", path);
    return folder;
}

}  // namespace

RecordingInParts::RecordingInParts(const record::Setup& setup, const std::string& folder, Reporter& reporter)
    : reporter_(reporter),
      folder_(folder.ends_with('/') ? folder : folder + '/'),
      lock_(claim_folder(folder)),
      rescued_(rescue()),
      profile_(record::describe_recording(setup.options, setup.plan)),
      recording_(setup, profile_, *this) {}

std::vector<std::string> RecordingInParts::rescue() {
    std::vector<std::string> paths;
    for (const std::string& name : list_folder(folder_)) {
        if (!is_open_part(name)) continue;
        const std::string path = folder_ + name.substr(0, name.size() - open_suffix.size());
        if (rename((folder_ + name).c_str(), path.c_str()) != 0) continue;
        reporter_.warn(path + " is cut short, since the recorder that wrote it died");
        paths.push_back(path);
    }
    return paths;
}

void RecordingInParts::open_part() {
    // The clock may have been set back.
    named_for_ =
        std::max(profile_.runs.empty() ? unix_time() : profile_.runs.front().unix_start, named_for_ + millisecond);
    while (access((path_ = folder_ + name_for(named_for_)).c_str(), F_OK) == 0) named_for_ += millisecond;
    file_.emplace(path_ + std::string(open_suffix));
    writer_.emplace(profile_, [this](Bytes chunk) { file_->write(chunk); }).flush();
    file_->publish();
}

void RecordingInParts::flush() { writer_ ? writer_->flush() : open_part(); }

void RecordingInParts::close() {
    writer_.value().close();
    writer_.reset();
    last_closed_ = {.size = file_.value().size()};
    try {
        if (rename(file_->final_path().c_str(), path_.c_str()) != 0)
            fail("cannot write {}: {}", path_, describe_errno());
        last_closed_.path = path_;
    } catch (const Error& error) {
        // Somebody tidied the folder, which is no reason to lose the parts to come.
        reporter_.warn(fmt::format("a part is lost: {}", error.what()));
    }
    file_.reset();
}

void RecordingInParts::discard() { unlink((path_ + std::string(open_suffix)).c_str()); }

}  // namespace kprof::parts
