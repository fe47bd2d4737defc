#pragma once

#include "base/output_file.hpp"
#include "base/reporter.hpp"
#include "record/recording.hpp"
#include "trace/writer.hpp"

namespace kprof::parts {

/// A recording whose sink is a new trace in a folder for each of its parts.
class RecordingInParts : private SampleSink {
public:
    struct Part {
        /// Empty if it was deleted while it was being written.
        std::string path;
        u64 size = 0;
    };

    /// Makes the folder if need be, and throws if another kprof records into it.
    RecordingInParts(const record::Setup& setup, const std::string& folder, Reporter& reporter);

    record::Recording& operator*() { return recording_; }
    record::Recording* operator->() { return &recording_; }

    /// Those that a recorder left open when it died. They have the names of whole parts now.
    [[nodiscard]] const std::vector<std::string>& rescued() const { return rescued_; }
    /// For right after the sink has been closed.
    [[nodiscard]] const Part& last_closed() const { return last_closed_; }
    /// For a recording that never began.
    void discard();

private:
    void add(const Sample& sample) override { writer_.value().add(sample); }
    void renamed(FrameId frame) override { writer_.value().renamed(frame); }
    void flush() override;
    void close() override;

    std::vector<std::string> rescue();
    void open_part();

    Reporter& reporter_;
    std::string folder_;
    Descriptor lock_;
    std::vector<std::string> rescued_;
    /// Of the open part, once it is whole.
    std::string path_;
    u64 named_for_ = 0;
    Part last_closed_;
    Profile profile_;
    std::optional<OutputFile> file_;
    std::optional<trace::Writer> writer_;
    record::Recording recording_;
};

}  // namespace kprof::parts
