#pragma once

#include "unwind/unwinder.hpp"
#include "unwind/x86_64/machine.hpp"

namespace kprof::unwind::x86_64 {

/// For `derive_rule`.
Rule rule_for_frame(Module& module, LinkAddress address, bool is_caller);

/// From the stack pointer to just above the return address, by the function's instructions. It locks the module.
std::optional<u64> fixed_frame_size(Module& module, LinkAddress address, bool is_caller);

}  // namespace kprof::unwind::x86_64
