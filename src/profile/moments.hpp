#pragma once

#include <span>

#include "profile/profile.hpp"

namespace kprof {

/// A profile's samples with their times, beside the sums of those that are alike. A question then takes time by the
/// number of sums, and a new stretch of time only one pass without any look-up.
class Moments {
public:
    Moments() = default;
    /// Takes the profile's samples, and leaves it their sums. Those tell CPUs apart only if asked, and never runs.
    /// Its stacks are put in depth-first order and the sums in theirs, so that a walk of them all reads memory in
    /// order.
    Moments(Profile& profile, bool by_cpu);

    [[nodiscard]] std::span<const Sample> samples() const { return samples_; }
    /// In microseconds: when the recording ended.
    [[nodiscard]] u64 end() const { return end_; }

    /// What lies inside the window of each of the profile's sums that has anything there.
    [[nodiscard]] std::vector<Sample> sums_in(const Profile& profile, const Window& window) const;
    /// The weight, without its sign, of the marked sums in each interval of the window. Intervals start at multiples of
    /// their length.
    [[nodiscard]] std::vector<double> weights_over(const Profile& profile, const std::vector<bool>& marked,
                                                   const Window& window, u64 interval) const;

private:
    std::vector<Sample> samples_;
    /// For each sample, all that a pass over them mostly needs, in a third of the memory.
    struct Brief {
        u64 time = 0;
        /// A position among the profile's samples.
        u32 sum = 0;
        /// 0 where the sample has to be looked at: for a duration, a count other than 1, or a weight that doesn't fit.
        u32 weight = 0;
    };
    std::vector<Brief> briefs_;
    u64 end_ = 0;
};

}  // namespace kprof
