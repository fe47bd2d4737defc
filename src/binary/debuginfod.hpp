#pragma once

#include <string>

namespace kprof::binary {

/// The path of the executable or debug file in debuginfod's cache, or "". Does nothing unless DEBUGINFOD_URLS is set.
std::string fetch_from_debuginfod(const std::string& build_id, bool executable);

}  // namespace kprof::binary
