#pragma once

#include "profile/profile.hpp"

namespace kprof {

/// Adds `other` to `into`. Events match by name and unit; runs stay apart. Only the code and threads that the samples of
/// `other` use come along, so merging into a new profile also compacts.
void merge(Profile& into, const Profile& other);

/// Moves `other` if `into` has nothing yet, else merges it.
void absorb(Profile& into, Profile&& other);

}  // namespace kprof
