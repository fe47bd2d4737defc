#pragma once

#include "tui/scene.hpp"

namespace kprof::tui {

/// `warnings` are those of the profile as a whole.
std::unique_ptr<Scene> make_profile_scene(analysis::Selection selection, const Diagnostics& warnings);

}  // namespace kprof::tui
