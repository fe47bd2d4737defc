#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/types.hpp"

namespace kprof::events {

/// How one PMU counts an event.
struct Encoding {
    u32 type = 0;
    u64 config = 0;
    u64 config1 = 0;
    u64 config2 = 0;
    /// Empty for every CPU.
    std::vector<u32> cpus;

    /// Nothing but the CPU on which it is opened chooses the PMU.
    bool goes_by_cpu = false;

    [[nodiscard]] bool runs_on(u32 cpu) const {
        return cpus.empty() || std::binary_search(cpus.begin(), cpus.end(), cpu);
    }
    bool operator==(const Encoding&) const = default;
};

enum class Role : u8 {
    /// Ordinary samples.
    sampling,
    /// A stack at each switch out.
    off_cpu,
    /// No samples; a record of each switch out and in.
    switches,
    /// Each call of the kernel functions that pass the filter.
    calls,
    /// What probes write at the entry of a timed call, and at a return that has no room for its stack.
    timing,
    /// What they write at a return, with the stack.
    timed_stacks,
    /// No samples; records of processes and mappings.
    tracking,
};

constexpr bool is_of_calls(Role role) {
    return role == Role::calls || role == Role::timing || role == Role::timed_stacks;
}

/// Where a value lies in the raw part of a tracepoint's samples.
struct TracepointField {
    /// A text is in place, or where a word there says: from the start of the raw part, or from the end of that word.
    enum class Type : u8 { number, signed_number, pointer, text, distant_text, relative_text };

    std::string name;
    u32 offset = 0;
    u32 size = 0;
    Type type = Type::number;
};

/// One logical event.
struct EventSpec {
    std::string name;
    /// One for each kind of core on a hybrid processor.
    std::vector<Encoding> encodings;
    Role role = Role::sampling;
    bool user = true;
    bool kernel = true;
    /// The spelling said which of the two it wants.
    bool explicit_modes = false;
    u32 precision = 0;
    u64 period = 0;
    u64 frequency = 0;
    /// cpu-clock can stand in for it.
    bool is_cycles = false;
    std::string filter;
    /// "system:event", if it is one that was named.
    std::string tracepoint;
    std::vector<TracepointField> fields;
    /// It stands in for the other event of its role while threads switch very often, and copies less of the stack.
    bool is_brief = false;
    /// Those that were written in one pair of braces share a number above 0.
    u32 group = 0;
    /// Its PMU insists on leaving out the time in virtual machines.
    bool without_guests = false;
    /// It lacks an encoding for some kind of core.
    bool is_for_some_cores = false;

    [[nodiscard]] bool has_samples() const { return role != Role::tracking && role != Role::switches; }
};

/// Without the kernel's part, the event would always be 0.
bool needs_kernel(const EventSpec& spec);

/// Whether it may have to wait for one of a few counters.
bool takes_counter(const EventSpec& spec);

/// cpu-clock or task-clock.
bool is_timer(const EventSpec& spec);

/// "nanoseconds", "cycles" or "count".
std::string unit_of(u32 type, u64 config);

}  // namespace kprof::events
