#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/types.hpp"

namespace kprof {

/// The lines "Key: value" of /proc/PID/status.
class ProcessStatus {
public:
    /// `folder` is the process's own in procfs. If that can't be read there are no fields.
    explicit ProcessStatus(const std::string& folder);

    /// Of a field with several numbers, the last. A size is in KiB.
    [[nodiscard]] std::optional<u64> number(std::string_view key, int base = 10) const;

private:
    std::string text_;
};

/// A line of /proc/PID/maps.
struct MapsEntry {
    RuntimeAddress start;
    RuntimeAddress end;
    FileOffset offset;
    u64 inode = 0;
    std::string path;
    bool executable = false;
};

/// Nothing for any other line.
std::optional<MapsEntry> parse_mapping(std::string_view line);

/// When the process with this folder started, to a clock tick; 0 if unknown.
u64 unix_start_of(const std::string& folder);

/// Whether this process is in a PID namespace, outside which tasks have no ids.
bool is_in_pid_namespace(const std::string& proc);
/// Whether the pids in this procfs are those that this process uses.
bool shows_own_pids(const std::string& proc);
/// Where procfs has this PID namespace's processes; a folder that doesn't exist if it has another's.
inline std::string processes_folder(const std::string& proc) { return proc + (shows_own_pids(proc) ? "" : "/none"); }

}  // namespace kprof
