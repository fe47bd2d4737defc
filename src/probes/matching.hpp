#pragma once

#include "base/system_roots.hpp"
#include "probes/sites.hpp"

namespace kprof::probes {

/// The kernel takes tens of milliseconds to remove each probe.
constexpr size_t most_functions = 100;
constexpr size_t most_sites = 1000;

/// Each pattern is a glob on kernel functions, or FILE:GLOB. Throws if one matches nothing, or all match too much.
Sites find_sites(const std::vector<std::string>& patterns, const SystemRoots& roots);

}  // namespace kprof::probes
