#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "events/event_spec.hpp"

namespace kprof::count {

/// One figure of each run.
using Series = std::vector<double>;

/// Why an event has no count.
enum class Obstacle { none, not_supported, not_permitted, not_counted };

struct Counter {
    events::EventSpec spec;
    Obstacle obstacle = Obstacle::none;
    Diagnostic reason;
    /// Scaled to the whole run. A run in which it never had a hardware counter is left out.
    Series counts;
    /// Over all runs: for how long it should have counted, and for how long it did.
    double enabled = 0;
    double running = 0;
    bool is_scaled = false;
    /// The kernel's part was wanted, and may not be counted.
    bool lacks_kernel = false;
    /// It may not be counted, so this is what the kernel accounted to the command.
    bool is_accounted = false;

    [[nodiscard]] double running_percent() const { return enabled > 0 ? 100 * running / enabled : 100; }
};

/// What `kprof stat` found. Times are in nanoseconds, and a series that isn't known is empty.
struct Counts {
    std::string target;
    Series elapsed;
    Series cpu;
    Series user;
    Series system;
    /// In bytes: the peak resident size of the largest process.
    Series memory;
    /// It may have been less, since the kernel counts in the process that started it.
    bool memory_is_bound = false;
    std::vector<Counter> counters;
    Diagnostics warnings;
    /// That of the last run's command, as a shell reports it.
    u32 status = 0;
    bool is_of_whole_cpus = false;
};

}  // namespace kprof::count
