#include "analysis/time_axis.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"
#include "profile/run_times.hpp"

namespace kprof::analysis {
namespace {

/// From one round length to the next the count falls by at most 2.5, so it stays above 27.
u64 round_interval(u64 span) {
    constexpr u64 most = 69;
    for (u64 power = 1;; power *= 10) {
        for (const u64 digit : {1U, 2U, 5U}) {
            if (span / (digit * power) < most) return digit * power;
        }
    }
}

}  // namespace

TimeAxis TimeAxis::of(const Profile& profile, const Window& window, u64 interval) {
    if (profile.summed || !profile.has_times)
        fail(
            "the samples have no times, so they can't be shown over time; kprof traces, perf.data and `perf script` "
            "text have them");
    const u64 until = std::max(std::min(window.until, end_of_axis(profile)), window.from + 1);
    const TimeAxis axis{window.from, until, interval != 0 ? interval : round_interval(until - window.from)};
    if (axis.count() > limits::intervals)
        fail("{} in intervals of {} is more than the limit of {}; raise --interval, or select a stretch with --time",
             format_duration(static_cast<double>(until - window.from) * 1000),
             format_duration(static_cast<double>(axis.interval) * 1000), count_of(limits::intervals, "interval"));
    return axis;
}

int TimeAxis::decimals() const {
    int decimals = 6;
    for (u64 rest = interval; decimals > 0 && rest % 10 == 0; rest /= 10) --decimals;
    return decimals;
}

}  // namespace kprof::analysis
