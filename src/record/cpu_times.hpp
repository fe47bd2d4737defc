#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/types.hpp"

/// The kernel's own accounts of CPU time, from procfs. Times are in nanoseconds.
namespace kprof::record {

/// Since boot, in steps of a clock tick.
struct CpuTimes {
    u64 idle = 0;
    u64 interrupts = 0;
    u64 stolen = 0;
};

struct MachineTimes {
    /// Those that are online.
    std::map<u32, CpuTimes> cpus;
    u64 switches = 0;
};

MachineTimes read_machine_times(const std::string& proc);
u64 clock_tick();

/// A process as it is now.
struct ProcessTimes {
    i32 pid = 0;
    std::string name;
    /// Running, or in a wait that the kernel expects to be short, such as for the disk.
    bool is_busy = false;
    bool is_blocked = false;
    bool main_thread_is_exiting = false;
    u64 threads = 0;
    /// On the monotonic clock, to within a tick.
    u64 started = 0;
    /// With that of the children that it has waited for.
    u64 time = 0;
    u64 system_time = 0;
    u64 page_faults = 0;
};

/// What the kernel has accounted to a target.
struct Usage {
    u64 time = 0;
    u64 system_time = 0;
    u64 page_faults = 0;
    /// Known only of processes that have been waited for.
    std::optional<u64> switches;
    /// The most by which `time` may be off, where it was read in ticks or not all at once.
    u64 error = 0;

    void add(const ProcessTimes& process);
    [[nodiscard]] Usage since(const Usage& before) const;
};

std::optional<ProcessTimes> read_process_times(const std::string& proc, i32 pid);
/// The same of one thread by itself.
std::optional<ProcessTimes> read_thread_times(const std::string& proc, i32 tid);
/// In bytes.
std::optional<u64> resident_size(const std::string& proc, i32 pid);
std::vector<i32> children_of(const std::string& proc, i32 pid);
/// The process and its descendants, parents first, but for the families of those in `others` and of this process.
std::vector<ProcessTimes> read_family(const std::string& proc, i32 pid, const std::vector<i32>& others = {});

/// Its files are of the thread alone, where those of /proc/TID are of its process.
std::string thread_folder(const std::string& proc, i32 tid);

}  // namespace kprof::record
