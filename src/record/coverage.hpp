#pragma once

#include <string>
#include <vector>

#include "profile/profile.hpp"

namespace kprof::record {

/// Compares what was sampled with what the kernel says happened, over all the runs of a command.
class Coverage {
public:
    /// `sampled` is the summed weight of the first event, and `counted` what its counter reached.
    void add(const Run& run, double sampled, double counted);

    /// A warning for time that sampling missed, and one for a command that mostly slept.
    [[nodiscard]] Diagnostics warnings(const Profile& profile) const;

private:
    double sampled_ = 0;
    double counted_ = 0;
    double user_ = 0;
    double system_ = 0;
    double elapsed_ = 0;
};

}  // namespace kprof::record
