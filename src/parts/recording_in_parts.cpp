#include "parts/recording_in_parts.hpp"

#include <unistd.h>

#include "parts/names.hpp"
#include "record/facts.hpp"

namespace kprof::parts {

RecordingInParts::RecordingInParts(const record::Setup& setup, const Folder& folder, Reporter& reporter)
    : reporter_(reporter),
      folder_(folder),
      profile_(record::describe_recording(setup.options, setup.plan)),
      recording_(setup, profile_, *this) {}

void RecordingInParts::open_part() {
    // The clock may have been set back.
    named_for_ =
        std::max(profile_.runs.empty() ? unix_time() : profile_.runs.front().unix_start, named_for_ + millisecond);
    while (access((path_ = folder_.path_of(name_for(named_for_))).c_str(), F_OK) == 0) named_for_ += millisecond;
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
