#pragma once

#include "unwind/rule.hpp"
#include "unwind/unwinder.hpp"

namespace kprof::unwind {

/// From call frame information, else from the instructions. The caller holds the module's mutex.
Rule derive_rule(Module& module, LinkAddress address, bool is_caller);

/// The dynamic loader's entry code has no call frame information, nor does that of some programs.
bool is_entry_code(binary::Binary& binary, LinkAddress address);

}  // namespace kprof::unwind
