#pragma once

#include <linux/bpf.h>

#include <map>

#include "base/types.hpp"

namespace kprof::kernel {

int call_bpf(int command, bpf_attr& attributes);
/// The kernel insists that every byte of the union that a command doesn't use is zero.
bpf_attr blank_attributes();

/// The size of each loaded BPF function by its address, which kallsyms leaves out. Empty without privilege.
std::map<u64, u64> bpf_function_sizes();

}  // namespace kprof::kernel
