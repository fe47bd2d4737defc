#pragma once

#include <functional>
#include <map>
#include <vector>

#include "collect/sample_outlet.hpp"
#include "events/records.hpp"
#include "probes/sites.hpp"
#include "profile/importer.hpp"

namespace kprof::collect {

/// A call that has returned. Times are in nanoseconds.
struct TimedCall {
    FrameId function = unknown_frame;
    u64 start = 0;
    u64 duration = 0;
    /// The part of that which other timed calls of its function took.
    u64 recursion = 0;
    /// Its probe was hit in the caller, rather than in the function or in one that it jumped to.
    bool is_seen_from_caller = false;
};

/// Pairs the entries and returns of timed calls by where on the stack they are, so that recursion and exceptions can't
/// confuse it. Those that have no partner go to the outlet.
class CallTimer {
public:
    /// The frame that stands for a function, given a hit in its file.
    using FrameOf = std::function<FrameId(const probes::TimedFunction&, const events::SampleRecord&)>;

    CallTimer(const probes::Sites& sites, FrameOf frame_of, Interner& interner, SampleOutlet& outlet, EventId unpaired)
        : sites_(sites), frame_of_(std::move(frame_of)), interner_(interner), outlet_(outlet), unpaired_(unpaired) {}

    /// `time` is the record's. Returns the calls that the hit ends, which stay valid until the next.
    const std::vector<TimedCall>& note(const events::SampleRecord& record, ThreadId thread, u64 time);
    /// Hits may be missing from now until then, so a return might meet the entry of another call.
    void note_gap(u64 until);
    /// A process that had its number may have left calls open.
    void note_birth(i32 pid);
    void end_run();
    /// Gives up the calls of all other processes than these, which are sorted. The rest go on into the next part.
    void end_part(const std::vector<i32>& living);
    void begin_part(Importer& from_last);

private:
    struct Key {
        i32 pid = 0;
        u32 function = 0;
        u64 goroutine = 0;
        u64 stack = 0;

        auto operator<=>(const Key&) const = default;  // NOLINT(modernize-use-nullptr): it sees the implicit 0
    };
    struct Entry {
        u64 time = 0;
        ThreadId thread = unknown_thread;
        FrameId frame = unknown_frame;
        u64 caller = 0;
        /// What `times_inside_` had for it.
        u64 time_inside = 0;
        bool has_handed_over = false;
    };
    using Entries = std::map<Key, Entry>;

    u64& time_inside(const Key& call, const events::SampleRecord& record);
    void finish(Entries::iterator call, const events::SampleRecord& record, const probes::Hit& hit);
    void count_unpaired(const Entry& entry);
    void give_up(Entries::iterator first, Entries::iterator end);

    const probes::Sites& sites_;
    FrameOf frame_of_;
    Interner& interner_;
    SampleOutlet& outlet_;
    EventId unpaired_;
    Entries open_;
    /// By function, and by thread or goroutine: for how long that has been inside calls that have ended.
    std::map<Key, u64> times_inside_;
    std::vector<TimedCall> ended_;
    u64 end_of_gap_ = 0;
};

}  // namespace kprof::collect
