#pragma once

#include <utility>

#include "collect/sample_outlet.hpp"
#include "events/records.hpp"

namespace kprof::collect {

/// A group's leader samples for all its members, each weighted by how far its counter has moved.
class GroupCounters {
public:
    explicit GroupCounters(SampleOutlet& outlet) : outlet_(outlet) {}

    /// Gives the leader's stack to the member `event`, whose counter was read with it.
    void share(StackedSample leader, EventId event, const events::CounterValue& counter) {
        const u64 previous = std::exchange(values_[counter.id], counter.value);
        if (counter.value <= previous) return;
        leader.sample.event = event;
        leader.sample.weight = static_cast<double>(counter.value - previous);
        outlet_.deliver(leader);
    }

private:
    SampleOutlet& outlet_;
    WordMap<u64> values_;
};

}  // namespace kprof::collect
