#pragma once

#include <map>
#include <string>

#include "profile/account.hpp"
#include "record/cpu_times.hpp"

namespace kprof::record {

/// Follows the CPU time of processes that belong to the target but have no events, and of their descendants.
class UnsampledProcesses {
public:
    explicit UnsampledProcesses(std::string proc) : proc_(std::move(proc)) {}

    /// The children that these had at that time, other than themselves. Returns them.
    std::vector<i32> add_children_of(const std::vector<i32>& pids, u64 time);
    /// The kernel ends the events of a process that starts a privileged program, and reports that as an exit.
    void note_exit(i32 pid, u64 time);
    /// So it does when a thread other than the main one calls exec, but then the records go on.
    void note_exec(i32 pid) { families_.erase(pid); }

    /// They can't be asked once they are gone, so this is for every few dozen milliseconds. It skips turns where that
    /// would cost much.
    void look_now_and_then();
    /// Only the time between these counts. It starts afresh after `take`.
    void restart();
    void stop();
    /// Their time and names, as gaps of an account, whose noise is what they may have used unseen.
    Account take();
    /// The same of the time so far, for a run that goes on.
    Account take_part();

private:
    struct Family {
        Gap gap = Gap::privileged;
        /// Tells it from a later process with the same id.
        u64 started = 0;
        u64 first_time = 0;
        u64 time = 0;
        /// The time that each member had when it was first seen, and last.
        std::map<i32, std::pair<u64, ProcessTimes>> members;
    };

    void add(i32 pid, Gap gap, u64 started);
    /// Returns false if it is gone.
    bool look_at(i32 pid, Family& family) const;
    void look();
    static void count_from_now(Family& family);
    void close(i32 root, const Family& family);

    std::string proc_;
    std::vector<i32> sampled_;
    std::map<i32, Family> families_;
    Account gaps_;
    /// By the time that they took.
    std::multimap<u64, Account::Party, std::greater<>> parties_;
    u64 next_look_ = 0;
    bool is_stopped_ = false;
};

}  // namespace kprof::record
