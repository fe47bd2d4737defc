#pragma once

#include <functional>
#include <span>

#include "events/event_set.hpp"
#include "profile/profile.hpp"

namespace kprof::record {

/// Events that are more than the hardware's counters take turns. This holds samples back until it is known for how much
/// of their stretch each had a counter, and raises their weights to stand for all of it.
class CounterScaler {
public:
    using Times = events::EventSet::CounterTimes;

    /// The plan's events are the first of the profile's, whose `running_share` this keeps.
    CounterScaler(std::vector<Event>& events, std::function<void(const Sample&)> deliver)
        : events_(events), deliver_(std::move(deliver)), sums_(events.size()), uncovered_(events.size()) {}

    void add(const Sample& sample) { held_.push_back(sample); }
    std::span<Sample> held() { return held_; }
    /// Ends a stretch. The times are since the start of the run, up to about its last sample.
    void settle(const Times& times);
    /// The same, but no sample is left to wait for the next stretch.
    void release_all(const Times& times);
    void end_run(const Times& times);
    /// Of time that no sample stands for.
    void advise(Diagnostics& warnings) const;

private:
    /// Delivers that many samples, which are those up to that reading.
    void release(size_t count, const Times& times);
    [[nodiscard]] bool has_shared(const Times& times) const;

    std::vector<Event>& events_;
    std::function<void(const Sample&)> deliver_;
    std::vector<Sample> held_;
    /// What the delivered samples stand for. A stretch without a counter is left to the next one that has samples.
    Times released_;
    /// A stretch with sharing waits for the next, which may be the run's last and too short to stand alone.
    std::optional<std::pair<size_t, Times>> waiting_;
    /// By event, over all runs.
    std::vector<events::EventSet::CounterTime> sums_;
    /// Likewise, the time after an event's last turn, or on a CPU where it had none.
    std::vector<u64> uncovered_;
};

}  // namespace kprof::record
