#pragma once

#include <linux/bpf.h>

#include <optional>
#include <vector>

#include "probes/sites.hpp"

namespace kprof::probes {

/// The descriptors of two maps, which have an event for each CPU.
struct Outlets {
    int brief = -1;
    int with_stacks = -1;
};

/// A process, by its number in the PID namespace that has this device and inode.
struct ProcessName {
    u64 device = 0;
    u64 inode = 0;
    i32 pid = 0;
};

/// The BPF program that writes a `Hit` of the site, unless that is by the `ignored` process. Throws on a processor that
/// kprof has none for.
std::vector<bpf_insn> program_for(const Site& site, u32 number, const Outlets& outlets,
                                  const std::optional<ProcessName>& ignored);

}  // namespace kprof::probes
