#include "record/counter_scaler.hpp"

#include <cmath>

#include "base/clock.hpp"

namespace kprof::record {
namespace {

using CounterTime = events::EventSet::CounterTime;

/// The two are read a moment apart, so a small difference is none.
CounterTime between(const CounterTime& earlier, const CounterTime& later) {
    const u64 wanted = later.wanted - std::min(later.wanted, earlier.wanted);
    const u64 running = later.running - std::min(later.running, earlier.running);
    const bool is_shared = running + wanted / 100 + (running != 0 ? millisecond : 0) < wanted;
    return {is_shared ? wanted : running, running};
}

}  // namespace

bool CounterScaler::has_shared(const Times& times) const {
    return std::any_of(times.begin(), times.end(), [this](const auto& entry) {
        const auto before = released_.find(entry.first);
        const CounterTime stretch = between(before != released_.end() ? before->second : CounterTime(), entry.second);
        return stretch.running < stretch.wanted;
    });
}

void CounterScaler::settle(const Times& times) {
    if (const auto earlier = std::exchange(waiting_, std::nullopt)) release(earlier->first, earlier->second);
    if (has_shared(times)) {
        waiting_ = {held_.size(), times};
    } else {
        release(held_.size(), times);
    }
}

void CounterScaler::release_all(const Times& times) {
    waiting_.reset();
    release(held_.size(), times);
}

void CounterScaler::end_run(const Times& times) {
    release_all(times);
    for (const auto& [place, time] : times) uncovered_[place.first] += between(released_[place], time).wanted;
    released_.clear();
    for (size_t event = 0; event < sums_.size(); ++event) {
        if (sums_[event].running == 0 && uncovered_[event] != 0) events_[event].running_share = 0;
    }
}

void CounterScaler::advise(Diagnostics& warnings) const {
    for (size_t event = 0; event < sums_.size(); ++event) {
        if (sums_[event].running == 0) continue;
        const double percent =
            100 * static_cast<double>(uncovered_[event]) / static_cast<double>(uncovered_[event] + sums_[event].wanted);
        if (percent >= 1)
            warnings.add(fmt::format("{} lacks {:.0f}% of the time altogether, since it had no hardware counter at the "
                                     "end of a run or on some CPU",
                                     events_[event].name, percent),
                         "sample fewer hardware events at once");
    }
}

void CounterScaler::release(size_t count, const Times& times) {
    std::map<std::pair<size_t, u32>, double> factors;
    for (const auto& [place, time] : times) {
        const CounterTime stretch = between(released_[place], time);
        if (stretch.running == 0) continue;
        released_[place] = time;
        sums_[place.first].wanted += stretch.wanted;
        sums_[place.first].running += stretch.running;
        events_[place.first].running_share =
            static_cast<double>(sums_[place.first].running) / static_cast<double>(sums_[place.first].wanted);
        if (stretch.running < stretch.wanted)
            factors[place] = static_cast<double>(stretch.wanted) / static_cast<double>(stretch.running);
    }
    for (Sample& sample : std::span(held_).first(count)) {
        auto factor = factors.find({sample.event, sample.cpu});
        if (factor == factors.end()) factor = factors.find({sample.event, events::EventSet::any_cpu});
        if (factor != factors.end()) sample.weight = std::round(sample.weight * factor->second);
        deliver_(sample);
    }
    held_.erase(held_.begin(), held_.begin() + static_cast<ptrdiff_t>(count));
}

}  // namespace kprof::record
