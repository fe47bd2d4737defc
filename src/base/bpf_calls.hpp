#pragma once

#include <linux/bpf.h>

#include <span>
#include <string_view>

#include "base/file.hpp"

namespace kprof {

int call_bpf(int command, bpf_attr& attributes);
/// The kernel insists that every byte of the union that a command doesn't use is zero.
bpf_attr blank_attributes();

/// These give nothing, with errno set, if the kernel refuses. libbpf would first probe it with programs of its own, at
/// the start of every recording.
Descriptor create_bpf_array(bpf_map_type type, u32 descriptors);
Descriptor load_bpf_program(bpf_prog_type type, std::span<const bpf_insn> code, std::string_view name);

}  // namespace kprof
