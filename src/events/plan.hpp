#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/system_roots.hpp"
#include "events/decoder.hpp"
#include "events/event_spec.hpp"

namespace kprof::events {

enum class CallGraph { none, frame_pointers, dwarf };

/// What the user asked to sample.
struct Request {
    /// Empty for the default.
    std::vector<std::string> events;
    /// By position in `events`, the filter of the last event there.
    std::map<size_t, std::string> filters;
    u64 frequency = 0;
    u64 period = 0;
    CallGraph call_graph = CallGraph::dwarf;
    u32 stack_bytes = 32768;
    /// The user chose that size, so no copy is to be shorter.
    bool keeps_stack_bytes = false;
    bool kernel = true;
    bool off_cpu = false;
    bool wall = false;
    /// Globs of kernel functions.
    std::vector<std::string> count_calls;
    /// The same, or FILE:GLOB.
    std::vector<std::string> time_calls;
    /// 0 to suit the rate.
    u64 ring_pages = 0;
    bool whole_system = false;
    /// Without this, it needs the whole system only to count calls.
    bool samples_whole_cpus = false;
    u64 user_registers = 0;
    /// Beside the copy of the stack, have the kernel follow frame pointers. That costs the program a quarter more.
    bool user_chains = false;
};

/// What this kernel will grant of a request. The events without samples come last, and of them that for tracking.
struct Plan {
    std::vector<EventSpec> events;
    CallGraph call_graph = CallGraph::dwarf;
    u32 stack_bytes = 0;
    /// The user chose that size.
    bool keeps_stack_bytes = false;
    u64 user_registers = 0;
    bool user_chains = true;
    bool samples_whole_cpus = false;
    u64 ring_pages = 0;
    /// The depth at which the kernel cuts its own callchains.
    u32 longest_chain = 127;
    /// The position in `events` of the first one that was asked for by name.
    size_t first_named = 0;
    /// Where elapsed time is recorded, the position of the event that tells what a running thread does.
    std::optional<size_t> timer_for_wall;
    /// Kernel time was wanted, and may not be sampled.
    bool kernel_is_refused = false;
    /// Features of newer kernels.
    bool counts_losses = true;
    bool reports_build_ids = true;
    bool reports_kernel_symbols = true;

    /// Differences from the request that change how a profile reads.
    Diagnostics warnings;
    /// Those that only the person recording needs to hear of.
    std::vector<std::string> remarks;

    [[nodiscard]] bool samples_kernel() const;
    /// Whether the event's samples have stacks, and can run a BPF program of their own, as a tracepoint's can't.
    [[nodiscard]] bool can_tap(const EventSpec& spec) const;
    /// Whether it counts only while it, or another of its group, has a hardware counter.
    [[nodiscard]] bool waits_for_counter(const EventSpec& spec) const;
    /// It has the plan's events in order, but no ids yet.
    [[nodiscard]] Decoder decoder() const;
};

constexpr u64 default_frequency = 999;
constexpr u32 brief_stack_bytes = 2048;

/// Tries each event and settles for less where that is sound. Throws, with the remedy, where it isn't.
Plan negotiate(const Request& request, const SystemRoots& roots = {});

/// Whether the kernel lets this process sample the event.
bool can_sample(EventSpec spec);
/// Why cpu-clock would stand in for cycles; empty if it wouldn't.
std::string obstacle_to_cycles(const SystemRoots& roots);

}  // namespace kprof::events
