#pragma once

#include "binary/binary.hpp"
#include "probes/sites.hpp"

namespace kprof::probes {

/// Adds a function of a program or library with its probes, or a warning of why it can't be timed. They are on its
/// return instructions: a probe that replaces the return address kills Go, and C++ that throws through it.
void add_user_function(Sites& sites, binary::Binary& binary, const binary::Extent& function);

}  // namespace kprof::probes
