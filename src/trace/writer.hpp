#pragma once

#include <functional>
#include <vector>

#include "profile/tally.hpp"
#include "trace/chunk.hpp"

namespace kprof::trace {

/// Appends a growing profile to a trace. Whatever has been written is a valid trace.
class Writer : public SampleSink {
public:
    using Output = std::function<void(Bytes)>;

    /// Writes nothing before the first flush. The facts are those of the profile's first origin.
    Writer(const Profile& profile, Output output);

    void add(const Sample& sample) override;
    void renamed(FrameId frame) override { renamed_.push_back(frame); }

    /// Writes the waiting samples, and whatever is new in the profile.
    void flush() override;
    /// Flushes, and marks the trace as whole if the profile is.
    void close() override;

private:
    /// How much of each table has been written.
    struct Progress {
        size_t images = 1, threads = 1, source_files = 1, functions = 2, frames = 2, stacks = 1, warnings = 0,
               processes = 0, field_sets = 1, running_code = 0;
    };

    void add_facts();
    template <typename Entry>
    void add_records(Section tag, const std::vector<Entry>& table, size_t& written);
    template <typename Entry>
    void add_if_changed(Section tag, const std::vector<Entry>& table, std::vector<std::string>& written);
    void add_functions(size_t first_image);
    void add_frames(size_t first_function);
    void add_stacks(size_t first_frame);
    void add_renames();
    void add_samples(size_t first_stack);
    void add_sums();
    void add_fields_of(const std::vector<Sample>& samples);
    void add_pending();
    void emit();
    /// Keeps chunks within the reader's limit when a whole profile is written at once.
    void account(size_t bytes);

    const Profile& profile_;
    Output output_;
    ChunkBuilder chunk_;
    size_t chunk_size_ = 0;
    bool started_ = false;
    Progress written_;
    std::vector<std::string> written_events_;
    std::vector<std::string> written_runs_;
    Losses written_losses_;
    std::vector<Sample> samples_;
    std::vector<Sample> sums_;
    std::vector<FrameId> renamed_;
};

/// The profile with its samples, as a trace.
std::string serialize(const Profile& profile);

}  // namespace kprof::trace
