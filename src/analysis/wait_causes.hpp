#pragma once

#include <vector>

#include "profile/profile.hpp"

namespace kprof::analysis {

/// For each stack, as that of a blocked thread, by the functions of the kernel and the C library in it.
std::vector<WaitCause> wait_causes(const Profile& profile);

/// The same for the samples of an event that has waits, which may also be for a CPU, or none.
class SampleWaits {
public:
    explicit SampleWaits(const Profile& profile) : profile_(profile), causes_(wait_causes(profile)) {}

    [[nodiscard]] WaitCause cause_of(const Sample& sample) const;

private:
    const Profile& profile_;
    std::vector<WaitCause> causes_;
};

}  // namespace kprof::analysis
