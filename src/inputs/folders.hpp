#pragma once

#include <string>
#include <vector>

#include "base/diagnostics.hpp"

namespace kprof::inputs {

/// Whether it stands for the traces in it. One of perf's is a trace itself.
bool is_folder_of_traces(const std::string& name);
/// In the order of their names. Says what it leaves out, and throws if that is everything.
std::vector<std::string> traces_in(const std::string& folder, Diagnostics& warnings);

}  // namespace kprof::inputs
