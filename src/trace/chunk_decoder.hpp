#pragma once

#include <set>
#include <vector>

#include "profile/tally.hpp"
#include "trace/format.hpp"

namespace kprof::trace {

/// Rebuilds a profile from the unpacked chunks of one trace, in order. Entries that missing chunks would have defined
/// become unknown ones, so that the chunks after them still count.
class ChunkDecoder {
public:
    /// `profile` must be new.
    ChunkDecoder(Profile& profile, SampleSink& sink);

    /// Throws if the chunk makes no sense. The profile stays consistent even then.
    void decode(Bytes chunk);
    /// Says that something between the last chunk and the next could not be read.
    void note_gap() { has_gaps_ = true; }

    [[nodiscard]] bool has_gaps() const { return has_gaps_; }
    [[nodiscard]] bool closed() const { return closed_; }
    /// Whether a section or the value of an enumeration was one that only a newer kprof knows.
    [[nodiscard]] bool met_newer_kinds() const { return met_newer_kinds_; }

private:
    void decode_section(Section tag, ByteReader in);
    void decode_facts(ByteReader in);
    template <typename Entry>
    void decode_records(ByteReader in, std::vector<Entry>& table, u64 limit, bool may_replace);
    void decode_events(ByteReader in);
    void decode_processes(ByteReader in);
    void decode_running_code(ByteReader in);
    void decode_warnings(ByteReader in);
    EventId add_event(const Event& event);
    /// `code` is as samples have it.
    EventId event_for(u64 code);
    void decode_functions(ByteReader in);
    void decode_frames(ByteReader in);
    void decode_frame_sources(ByteReader in);
    void decode_frame_hosts(ByteReader in);
    void decode_stacks(ByteReader in);
    void decode_samples(ByteReader in);
    void decode_sums(ByteReader in);
    void deliver(Sample sample, u64 event_code, u64 run, u64 thread, u64 stack);

    /// Grows `table` to `size` with placeholders, which only a gap can call for.
    template <typename Entry>
    void pad(std::vector<Entry>& table, u64 size, u64 limit, const Entry& placeholder = {});
    /// Checks that new entries continue the table.
    template <typename Entry>
    void continue_at(std::vector<Entry>& table, u64 first, u64 count, u64 limit);
    template <typename Entry>
    u32 reference(std::vector<Entry>& table, u64 id, u64 limit);
    void pad_stacks(u64 size);

    Profile& profile_;
    SampleSink& sink_;
    std::vector<u16> depths_{0};
    std::set<Arguments> arguments_;
    /// Of the samples that come next in this chunk.
    std::optional<ColumnReader> fields_;
    u64 next_sequence_ = 0;
    FrameId last_hosted_ = unknown_frame;
    bool has_gaps_ = false;
    bool closed_ = false;
    bool met_newer_kinds_ = false;
    /// The profile's id for each of the trace's events. Format 1.0 has none for its calls, which then get one here.
    std::vector<EventId> events_;
    std::optional<EventId> calls_of_format_1_;
    bool counts_calls_in_format_1_ = false;
};

}  // namespace kprof::trace
