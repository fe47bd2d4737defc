#pragma once

#include "unwind/unwinder.hpp"
#include "unwind/x86_64/machine.hpp"

namespace kprof::unwind {

/// From call frame information, else from the instructions. The caller holds the module's mutex.
Rule derive_rule(Module& module, LinkAddress address, bool is_caller);

/// From the stack pointer to just above the return address, by the function's instructions. It locks the module.
std::optional<u64> fixed_frame_size(Module& module, LinkAddress address, bool is_caller);

}  // namespace kprof::unwind
