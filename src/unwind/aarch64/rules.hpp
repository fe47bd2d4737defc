#pragma once

#include "unwind/rule.hpp"
#include "unwind/unwinder.hpp"

namespace kprof::unwind::aarch64 {

/// For `derive_rule`.
Rule rule_for_frame(Module& module, LinkAddress address, bool is_caller);

}  // namespace kprof::unwind::aarch64
