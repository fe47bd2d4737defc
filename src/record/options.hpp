#pragma once

#include <string>
#include <vector>

#include "base/system_roots.hpp"
#include "events/plan.hpp"
#include "symbolize/guests.hpp"

namespace kprof::record {

/// What to sample, if not the command and its descendants.
struct Scope {
    bool whole_system = false;
    std::vector<i32> pids;
    std::vector<i32> tids;
    std::vector<u32> cpus;
    std::string cgroup;

    [[nodiscard]] bool attaches() const { return !pids.empty() || !tids.empty(); }
    [[nodiscard]] bool is_per_cpu() const { return !attaches() && (whole_system || !cpus.empty() || !cgroup.empty()); }
    [[nodiscard]] bool is_command() const { return !attaches() && !is_per_cpu(); }
};

struct Options {
    events::Request request;
    Scope scope;
    std::vector<std::string> command;
    /// It is a shell that kprof starts for the user's command line.
    bool command_is_own_shell = false;
    /// In nanoseconds; 0 for no limit.
    u64 duration = 0;
    /// In nanoseconds: how long each run goes before sampling begins.
    u64 delay = 0;
    /// In nanoseconds: the length of each part of the run; 0 for one profile.
    u64 part_length = 0;
    u64 repeat = 1;
    bool python = true;
    std::string vmlinux;
    std::string kallsyms;
    std::vector<symbolize::GuestFile> guests;
    SystemRoots roots;
};

}  // namespace kprof::record
