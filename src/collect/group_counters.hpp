#pragma once

#include <utility>

#include "base/hash_map.hpp"
#include "events/records.hpp"

namespace kprof::collect {

/// A group's leader samples for all its members, each weighted by how far its counter has moved.
class GroupCounters {
public:
    /// Replaces the value of each counter that was read with the sample by its growth since the last one.
    void take_differences(events::SampleRecord& record, bool by_thread) {
        // A thread's id may be given out again, and its counters then start from 0.
        const u64 owner =
            by_thread ? pack(static_cast<u32>(record.task.tid), lives_[static_cast<u32>(record.task.tid)]) : 0;
        for (events::CounterValue& counter : record.counters) {
            const u64 previous = std::exchange(values_[{counter.id, owner}], counter.value);
            counter.value -= std::min(previous, counter.value);
        }
    }

    void note_birth(const events::Task& task) {
        if (lives_.contains(static_cast<u32>(task.tid))) ++lives_[static_cast<u32>(task.tid)];
    }

private:
    /// By the counter's id, and its thread if each has its own.
    WordPairMap<u64> values_;
    WordMap<u32> lives_;
};

}  // namespace kprof::collect
