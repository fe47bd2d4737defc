#pragma once

#include <string>
#include <vector>

#include "formats/load.hpp"

namespace kprof::inputs {

constexpr const char* default_trace = "kprof.data";

/// Merges files in any format, folders of them, "-" for standard input, and "session:NAME". Several threads may read at
/// once. Their times share one axis, and a window over several is left to the selection.
Profile read_traces(const std::vector<std::string>& names, formats::LoadOptions options, Reporter& reporter);

/// For a verb that was given no trace. Throws, with what else there is to read, if the default is missing, and tells
/// of a session that is newer.
void check_default_trace(Reporter& reporter);

}  // namespace kprof::inputs
