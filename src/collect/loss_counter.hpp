#pragma once

#include "events/records.hpp"
#include "profile/profile.hpp"

namespace kprof::collect {

/// Counts what the kernel's records say was lost. perf repeats them in a closing sum, which mustn't count again.
class LossCounter {
public:
    explicit LossCounter(Losses& losses) : losses_(losses) {}

    void note(const events::LostRecord& lost) {
        (lost.is_total ? in_totals_ : in_records_) += lost.count;
        losses_.in_kernel = std::max(in_totals_, in_records_);
    }
    void note(events::ThrottleRecord /*pause*/) { ++losses_.throttles; }

private:
    Losses& losses_;
    u64 in_records_ = 0;
    u64 in_totals_ = 0;
};

}  // namespace kprof::collect
