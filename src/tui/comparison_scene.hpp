#pragma once

#include "trial/pair.hpp"
#include "tui/scene.hpp"

namespace kprof::tui {

/// Of the pair's present selections.
std::unique_ptr<Scene> make_comparison_scene(const trial::Pair& pair);

}  // namespace kprof::tui
