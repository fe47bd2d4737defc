#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/types.hpp"

namespace kprof::runtimes {

constexpr u64 never = ~u64{0};

/// A runtime's word that some code has a name.
struct Announcement {
    u64 start = 0;
    u64 size = 0;
    std::string name;
    /// The code came between these times. A jitdump gives the moment; of a perf map only the times of writing are
    /// known.
    u64 after = 0;
    u64 by = never;
    /// Stands in for the name.
    std::optional<u64> moved_from;
    /// No code, but the news that a perf map starts afresh.
    bool starts_afresh = false;

    [[nodiscard]] bool is_timed() const { return after == by; }
};

using Announce = std::function<void(Announcement)>;

}  // namespace kprof::runtimes
