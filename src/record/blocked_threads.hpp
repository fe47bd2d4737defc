#pragma once

#include "collect/collector.hpp"
#include "collect/live_kernel.hpp"

namespace kprof::record {

/// Those of the threads that are blocked, with as much of their stacks as procfs shows this user. None is stopped or
/// woken. Up to `stack_bytes` of each user stack are copied.
std::vector<collect::EarlierWait> look_at_blocked(const std::string& proc, const std::vector<i32>& threads,
                                                  u32 stack_bytes, collect::LiveKernel& kernel);

}  // namespace kprof::record
