#pragma once

#include "tui/scene.hpp"

namespace kprof::tui {

/// The keys, in lines for a screen of 80 columns.
std::vector<Phrase> help_page(bool is_live);

}  // namespace kprof::tui
