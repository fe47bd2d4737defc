#include "record/coverage.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace kprof::record {

void Coverage::add(const Run& run, double sampled, double counted) {
    if (!run.user_time || !run.system_time) return;
    sampled_ += sampled;
    counted_ += counted;
    user_ += static_cast<double>(*run.user_time);
    system_ += static_cast<double>(*run.system_time);
    elapsed_ += static_cast<double>(run.duration);
}

Diagnostics Coverage::warnings(const Profile& profile) const {
    // Below this, the kernel's division of time between user and system is too coarse to compare with.
    constexpr double least_time = 2e8;
    constexpr double least_samples = 20;
    Diagnostics found;
    const Event& event = profile.events.front();
    const double accounted = (event.user ? user_ : 0) + (event.kernel ? system_ : 0);
    const double expected = event.is_time() ? accounted : counted_;
    const double expected_samples = event.period != 0 ? expected / static_cast<double>(event.period)
                                                      : accounted / 1e9 * static_cast<double>(event.frequency);
    const bool measures_time = event.is_time() || event.unit == "cycles";
    if (measures_time && accounted >= least_time && expected_samples >= least_samples && sampled_ < 0.8 * expected) {
        found.add(fmt::format("sampling missed {:.0f}% of the {} of CPU time that the kernel accounted, as happens "
                              "when short processes or threads end before their next sample",
                              100 * (1 - sampled_ / expected), format_duration(accounted)),
                  "record with -a, or raise -F");
    }
    if (!profile.has_event(EventKind::waiting) && elapsed_ >= least_time && user_ + system_ < 0.4 * elapsed_) {
        found.add(
            fmt::format("the command was mostly asleep, or kept waiting by a busy machine: on a CPU for {} of its {}",
                        format_duration(user_ + system_), format_duration(elapsed_)),
            "record with --off-cpu to see where it slept");
    }
    return found;
}

}  // namespace kprof::record
