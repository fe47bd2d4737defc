#pragma once

#include "profile/profile.hpp"

namespace kprof {

/// Whether the times of all its runs count from the same moment.
bool has_one_axis(const Profile& profile);

/// Makes them count from the earliest epoch. A run without one is put after the others, with a warning. A profile whose
/// samples have no times is left as it is.
void share_axis(Profile& profile);

/// In microseconds: when the last run, sample or process ended.
u64 end_of_axis(const Profile& profile);

/// The stretches between its runs, or the parts of one, in which nothing was recorded; in order.
std::vector<Window> pauses_of(const Profile& profile);

/// The sum over the runs; empty if none tells.
std::vector<u64> time_by_threads(const Profile& profile);
/// How many ran on average.
double mean_threads(const std::vector<u64>& time_by_threads);

}  // namespace kprof
