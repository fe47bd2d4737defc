#pragma once

#include <map>

#include "base/types.hpp"

namespace kprof::kernel {

/// The size of each loaded BPF function by its address, which kallsyms leaves out. Empty without privilege.
std::map<u64, u64> bpf_function_sizes();

}  // namespace kprof::kernel
