#pragma once

#include <array>
#include <string>

#include "base/reporter.hpp"
#include "record/recording.hpp"

namespace kprof::record {

/// Records two shell commands turn by turn, `options.repeat` times each, so that a drifting machine affects both alike.
/// Returns the two traces. Throws if a command fails or a signal comes. The commands' standard output is discarded.
std::array<std::string, 2> record_interleaved(const Setup& setup, const std::array<std::string, 2>& commands,
                                              u64 warmups, Reporter& reporter);

}  // namespace kprof::record
