#pragma once

#include <string>

#include "diff/gate.hpp"
#include "profile/profile.hpp"

namespace kprof::diff {

/// Throws unless the profile, called `name`, can stand for whole and successful runs of `event`.
void require_sound(const Profile& profile, const Event& event, const std::string& name);
/// Throws unless the two events measure the same thing.
void require_alike(const Sides<const Event*>& events, const Sides<std::string>& names);

/// Whether it is a part of `record --rotate` that ended early or late, and so would seem cheaper or dearer.
bool is_odd_part(const Profile& profile);

}  // namespace kprof::diff
