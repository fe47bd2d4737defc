#pragma once

#include "cli/verb.hpp"
#include "tui/browser.hpp"

namespace kprof::cli {

/// The options --view and --children, for where the browser opens.
void add_view_choice(Verb& verb, tui::Place& start);

/// Throws, before anything is read, if there is no terminal. `instead` says what to run then.
void prepare_to_browse(const std::string& instead);
/// Shows the source until the user quits, and holds messages back meanwhile.
void run_browser(Console& console, tui::Source& source, tui::Browser::Settings settings);

}  // namespace kprof::cli
