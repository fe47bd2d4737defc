#pragma once

#include "tui/source.hpp"

namespace kprof::tui {

/// Its options of selection, as they would be typed.
std::vector<std::string> spell_query(const analysis::Query& query);

/// The command that prints the figures on the screen, quoted for a shell.
std::string command_for(const Place& place, const analysis::Query& query, const Scene& scene,
                        const Source::Spelling& input);

}  // namespace kprof::tui
