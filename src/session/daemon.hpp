#pragma once

#include "record/recording.hpp"
#include "session/store.hpp"

namespace kprof::session {

/// The life of the background recorder. It tells `starter` when it is sampling, or why it isn't, and then serves
/// requests until one says "shutdown" or a signal comes. `settings` describes its options, for "settings" to return.
void run_daemon(const Store& store, const record::Setup& setup, const std::string& settings, Descriptor starter);

}  // namespace kprof::session
