#pragma once

#include <sys/resource.h>

#include <set>
#include <vector>

#include "profile/account.hpp"
#include "record/cpu_times.hpp"

namespace kprof::record {

/// What the kernel accounted to a command and its descendants. Times are in nanoseconds.
struct Usage {
    u64 user_time = 0;
    u64 system_time = 0;
    u64 switches = 0;
    u64 page_faults = 0;
    /// Those that were still at work when the command ended.
    std::vector<Account::Party> outliving;
};

/// Adds up the usage of the processes that this one starts from now on, whether or not their parents wait for them.
/// While it lives, their orphans come to this process instead of init.
class Descendants {
public:
    explicit Descendants(std::string proc);
    Descendants(const Descendants&) = delete;
    Descendants& operator=(const Descendants&) = delete;
    ~Descendants();

    /// Waits for all that have exited. Returns the wait status of `pid` if it is among them.
    std::optional<int> reap(i32 pid);
    /// With the time so far of those that are still there.
    [[nodiscard]] Usage usage() const;

private:
    std::string proc_;
    /// Left by an earlier run, or by the program that this process was before its exec.
    std::set<i32> strangers_;
    Usage reaped_;
};

}  // namespace kprof::record
