#pragma once

#include <mutex>
#include <string>

#include "base/diagnostics.hpp"
#include "base/reporter.hpp"
#include "base/types.hpp"

namespace kprof::binary {

/// The servers in DEBUGINFOD_URLS, for one command. Waiting is shown and limited: once they have used up their time,
/// they are asked no more.
class Debuginfod {
public:
    explicit Debuginfod(Reporter& reporter) : reporter_(reporter) {}

    /// The path of the executable or debug file in the cache, or "". `name` is for messages.
    std::string fetch(const std::string& name, const std::string& build_id, bool executable);
    /// Says what was given up, if anything was.
    [[nodiscard]] Diagnostics warnings() const;

private:
    struct Request;

    Reporter& reporter_;
    mutable std::mutex mutex_;
    /// Time in which nothing arrived, and in all.
    u64 idle_ = 0;
    u64 spent_ = 0;
    bool announced_ = false;
    Diagnostics given_up_;
};

}  // namespace kprof::binary
