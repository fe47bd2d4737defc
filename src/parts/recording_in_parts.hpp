#pragma once

#include "base/output_file.hpp"
#include "base/reporter.hpp"
#include "parts/folder.hpp"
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

    RecordingInParts(const record::Setup& setup, const Folder& folder, Reporter& reporter);

    record::Recording& operator*() { return recording_; }
    record::Recording* operator->() { return &recording_; }

    /// For right after the sink has been closed.
    [[nodiscard]] const Part& last_closed() const { return last_closed_; }
    /// For a recording that never began.
    void discard();

private:
    void add(const Sample& sample) override { writer_.value().add(sample); }
    void renamed(FrameId frame) override { writer_.value().renamed(frame); }
    void flush() override;
    void close() override;

    void open_part();

    Reporter& reporter_;
    const Folder& folder_;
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
