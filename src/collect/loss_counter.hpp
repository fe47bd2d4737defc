#pragma once

#include <map>
#include <utility>

#include "base/clock.hpp"
#include "events/records.hpp"
#include "profile/profile.hpp"

namespace kprof::collect {

/// Counts what the kernel's records say was lost. perf repeats them in a closing sum, which mustn't count again.
class LossCounter {
public:
    explicit LossCounter(Losses& losses) : losses_(losses) {}

    void note(const events::LostRecord& lost) {
        (lost.is_in_hardware ? losses_.in_hardware : lost.is_total ? in_totals_ : in_records_) += lost.count;
        losses_.in_kernel = std::max(in_totals_, in_records_);
    }
    void note(events::ThrottleRecord pause, u64 time) {
        if (!pause.ends) {
            ++losses_.throttles;
            paused_since_[pause.stream] = time;
        } else if (const auto start = paused_since_.extract(pause.stream)) {
            // It ends at the next tick. If it lasted longer, the thread was off the CPU.
            throttled_time_ += std::min(time - start.mapped(), 10 * millisecond);
        }
    }
    /// Those that no record of the kernel's tells of.
    [[nodiscard]] u64 only_in_totals() const { return in_totals_ - std::min(in_totals_, in_records_); }
    /// Since the last call, of all events.
    u64 take_throttled_time() {
        paused_since_.clear();
        return std::exchange(throttled_time_, 0);
    }

private:
    Losses& losses_;
    u64 in_records_ = 0;
    u64 in_totals_ = 0;
    std::map<u64, u64> paused_since_;
    u64 throttled_time_ = 0;
};

}  // namespace kprof::collect
