#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "profile/account.hpp"
#include "record/cpu_times.hpp"

namespace kprof::record {

/// A small process that runs commands for kprof, one at a time. It is the parent of their orphans, so that two commands
/// can be accounted apart, and it ends them all even if kprof is killed. Create it first of all: before any thread, and
/// while kprof is small, since a command's peak memory starts from that of the process it was forked from.
class Keeper {
public:
    struct Job {
        std::vector<std::string> command;
        /// Empty for the one that kprof started in.
        std::string folder;
        /// Files, which may be the same. Empty for kprof's own stream. The input is always /dev/null.
        std::string output = "/dev/null";
        std::string errors;
        std::optional<u32> cpu;
    };
    struct Ending {
        /// As a shell reports it.
        u32 status = 0;
        u64 elapsed = 0;
        Usage usage;
    };
    struct Remains {
        /// Those that outlived the command.
        std::vector<Account::Party> survivors;
        /// In bytes, of the largest process.
        u64 peak_memory = 0;
        /// That may be the keeper's own size, and the command smaller.
        bool peak_is_bound = false;
        /// Some process couldn't be ended.
        bool has_escaped = false;
    };

    Keeper();
    Keeper(const Keeper&) = delete;
    Keeper& operator=(const Keeper&) = delete;
    /// Returns once all its processes are gone.
    ~Keeper();

    /// Returns the pid of a child that waits before its exec. Each call must be followed by one of `clear`.
    i32 prepare(const Job& job);
    void release();
    /// Can be read once the command has ended.
    [[nodiscard]] int descriptor() const { return channel_.get(); }
    /// Nothing while the command runs. Throws if it couldn't be started.
    const std::optional<Ending>& poll();
    /// Ends the command if it still runs, and all that it started.
    Remains clear();

    /// Has a folder removed with all in it, however kprof ends.
    void remove_at_end(const std::string& folder);

private:
    Descriptor channel_;
    i32 pid_ = -1;
    std::optional<Ending> ending_;
};

}  // namespace kprof::record
