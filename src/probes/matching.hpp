#pragma once

#include "base/system_roots.hpp"
#include "probes/sites.hpp"

namespace kprof::probes {

/// The kernel takes tens of milliseconds to remove each probe.
constexpr size_t most_functions = 100;
constexpr size_t most_sites = 1000;

/// Each pattern is a glob on kernel functions, or FILE:GLOB. Throws if one matches nothing, or all match too much.
/// A relative FILE starts from `folder`, which ends in a slash.
Sites find_sites(const std::vector<std::string>& patterns, const std::string& folder, const SystemRoots& roots);

/// The files that are no longer as they were when their sites were found.
std::vector<std::string> changed_files(const Sites& sites);

}  // namespace kprof::probes
