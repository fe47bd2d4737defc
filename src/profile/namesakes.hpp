#pragma once

#include "profile/profile.hpp"

namespace kprof {

/// Gives different builds that one recording ran under the same file name a name each: with as many folders as it
/// takes, or, where they had the same path, with a number.
void tell_images_apart(Profile& profile);

/// Events of one name get `:u` or `:k` if that is how they differ, and otherwise `#2`, `#3` and so on.
void tell_events_apart(std::vector<Event>& events, Diagnostics& warnings);

}  // namespace kprof
