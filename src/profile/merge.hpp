#pragma once

#include <span>

#include "profile/profile.hpp"

namespace kprof {

/// Adds `other` to `into`. Costs match by name and unit; runs stay apart. Only the code and threads that the samples
/// of `other` use come along, so merging into a new profile also compacts.
void merge(Profile& into, const Profile& other);
/// The same, with only some of its samples.
void merge(Profile& into, const Profile& other, std::span<const Sample* const> samples);

/// Moves `other` if `into` has nothing yet, else merges it.
void absorb(Profile& into, Profile&& other);

/// Makes one run of runs that are only the parts of one.
void join_runs(Profile& profile);

}  // namespace kprof
