#pragma once

#include <functional>
#include <set>
#include <vector>

#include "profile/account.hpp"
#include "record/cpu_times.hpp"

namespace kprof::record {

/// Adds up the usage of the processes that this one starts from now on, whether or not their parents wait for them.
/// While it lives, their orphans come to this process instead of init.
class Descendants {
public:
    explicit Descendants(std::string proc);
    Descendants(const Descendants&) = delete;
    Descendants& operator=(const Descendants&) = delete;
    ~Descendants();

    /// It can't while this process has other children.
    [[nodiscard]] bool adopts_orphans() const { return adopts_orphans_; }

    /// Waits for all that have exited. Returns the wait status of `pid` if it is among them.
    std::optional<int> reap(i32 pid = 0);
    /// With the time so far of those that are still there.
    [[nodiscard]] Usage usage() const;
    /// The busiest of those that stay once the command has ended. Helpers that end with their parent are
    /// given a moment to do so.
    std::vector<Account::Party> survivors();
    /// In bytes: the peak resident size of the largest that has been waited for.
    [[nodiscard]] u64 peak_memory() const { return peak_memory_; }

    /// Asks all that are left to end, soon kills them, and waits for them through `reap_some`. Returns whether none is
    /// left.
    bool end_all(const std::function<void()>& reap_some);

private:
    [[nodiscard]] std::vector<ProcessTimes> unreaped() const;

    std::string proc_;
    /// Left by an earlier run, or by the program that this process was before its exec.
    std::set<i32> strangers_;
    Usage reaped_{.switches = 0};
    u64 peak_memory_ = 0;
    bool adopts_orphans_ = false;
};

}  // namespace kprof::record
