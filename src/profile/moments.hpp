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
    Moments(Profile& profile, bool by_cpu);

    [[nodiscard]] std::span<const Sample> samples() const { return samples_; }
    /// The position among the profile's samples of the sum that has this one.
    [[nodiscard]] u32 sum_of(size_t sample) const { return sums_[sample]; }
    /// In microseconds: when the recording ended.
    [[nodiscard]] u64 end() const { return end_; }

    /// What lies inside the window of each of the profile's sums that has anything there.
    [[nodiscard]] std::vector<Sample> sums_in(const Profile& profile, const Window& window) const;

private:
    std::vector<Sample> samples_;
    std::vector<u32> sums_;
    u64 end_ = 0;
};

}  // namespace kprof
