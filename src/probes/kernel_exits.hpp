#pragma once

#include "binary/symbol_table.hpp"
#include "kernel/memory.hpp"
#include "probes/sites.hpp"

namespace kprof::probes {

/// Adds a function of the kernel or a module with its probes. Those are on its return instructions where they can be:
/// the kernel's own return probe follows only ten calls at once, or two for each CPU, and a function may sleep.
void add_kernel_function(Sites& sites, const binary::Extent& function, const kernel::Memory& memory,
                         const binary::SymbolTable& core);

}  // namespace kprof::probes
