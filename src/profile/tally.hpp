#pragma once

#include <tsl/robin_set.h>

#include <optional>
#include <set>
#include <stdexcept>
#include <vector>

#include "profile/profile.hpp"

namespace kprof {

/// Receives samples one by one, so that nobody has to hold them all. Their ids refer to a profile that both sides know.
class SampleSink {
public:
    virtual ~SampleSink() = default;

    virtual void add(const Sample& sample) = 0;
    /// A frame that is already in use has been given another function.
    virtual void renamed(FrameId /*frame*/) {}
    /// A good moment to pass on what has come so far.
    virtual void flush() {}
    /// Nothing more will come.
    virtual void close() {}
};

/// What a command needs to know of each sample, beyond its stack.
struct Detail {
    bool runs = false;
    bool cpus = false;
    /// Without this only the idle task is told from the rest.
    bool threads = true;
    /// Keeps every sample by itself.
    bool times = false;
    /// Samples outside count only towards their event's total.
    std::optional<Window> window;
    /// Keeps each timed call by itself.
    bool calls = false;
    bool fields = false;
    /// The field of a tracepoint that is to be the weight of the samples that have it.
    std::string weight;
    /// Without this, one thread stands for all that have its names.
    bool thread_ids = true;

    /// For parts that must first be put on one time axis: it keeps what applying the window afterwards takes.
    [[nodiscard]] Detail for_later_window() const {
        return {runs, cpus, threads, times || window.has_value(), std::nullopt, calls, fields, weight, thread_ids};
    }
};

/// A fault of the question, which a reader mustn't take for damage to its input.
struct UnfitWeight : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Sums alike samples into the profile, so that memory follows the distinct stacks.
class Tally : public SampleSink {
public:
    Tally(Profile& profile, const Detail& detail);

    void add(const Sample& sample) override;
    /// The same for one that its event's totals have already, whatever the window. Returns the position of its sum.
    u32 keep(const Sample& sample);

private:
    /// These two take samples by their positions, so that the table holds no copy of them.
    struct Hash {
        const std::vector<Sample>* samples;
        size_t operator()(u32 position) const;
    };
    struct Alike {
        const std::vector<Sample>* samples;
        bool operator()(u32 position, u32 other) const;
    };

    void add_as_it_is(const Sample& sample);
    Sample weighed_by_field(Sample sample);
    ThreadId stand_in_for(ThreadId thread);
    void add_stand_ins();
    /// The position of the first sample that is like the last one. Most stacks occur in one thread only, and are found
    /// without hashing.
    u32 first_like_last();

    Profile& profile_;
    Detail detail_;
    std::set<EventId> weighed_events_;
    /// By thread.
    std::vector<ThreadId> stand_ins_;
    std::map<Thread, ThreadId> first_namesakes_;
    size_t images_seen_ = 0;
    /// Positions in the profile's samples: the first with each stack, and then the others.
    std::vector<u32> first_with_stack_;
    tsl::robin_set<u32, Hash, Alike, std::allocator<u32>, true> others_;
};

}  // namespace kprof
