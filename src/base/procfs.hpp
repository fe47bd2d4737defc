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

    /// Of a field with several numbers, the last.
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
};

/// Nothing for a line that isn't of an executable mapping.
std::optional<MapsEntry> parse_code_mapping(std::string_view line);

}  // namespace kprof
