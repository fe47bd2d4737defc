#pragma once

#include <functional>
#include <unordered_map>

#include "collect/sample_outlet.hpp"
#include "events/records.hpp"

namespace kprof::collect {

/// Adds each process to the profile as it ends, with the time between its threads' switches in and out.
class ProcessLog {
public:
    /// What no record tells.
    struct Sources {
        /// `exec_time` is 0 for the program that a process had before the run.
        std::function<Arguments(i32 pid, u64 exec_time)> arguments;
        std::function<i32(i32 pid)> parent;
    };

    ProcessLog(Profile& profile, const SampleOutlet& outlet, Sources sources)
        : profile_(profile), outlet_(outlet), sources_(std::move(sources)) {}

    void begin_run(RunId run, u64 time);
    void fork(const events::ForkRecord& record, u64 time);
    void rename(const events::CommRecord& record, u64 time);
    void note_running(i32 tid, u64 time);
    void note_switch_out(i32 tid, u64 time);
    void exit(i32 tid, u64 time);
    /// Any thread may have been switched out unseen.
    void note_gap(u64 time);
    void end_run(u64 time);

private:
    struct Process {
        ProcessLife life;
        /// The process and the time of the exec that gave it its arguments, which may be an ancestor's.
        std::pair<i32, u64> exec;
        u64 cpu_time = 0;
        size_t threads = 0;
    };
    struct Thread {
        i32 pid = -1;
        std::optional<u64> running_since;
    };

    void add_thread(const events::Task& task, u64 time);
    [[nodiscard]] u64 on_axis(u64 time) const { return outlet_.since_start(time) / microsecond; }

    Profile& profile_;
    const SampleOutlet& outlet_;
    Sources sources_;
    RunId run_ = 0;
    u64 began_ = 0;
    bool has_run_ended_ = false;
    std::unordered_map<i32, Process> processes_;
    std::unordered_map<i32, Thread> threads_;
};

}  // namespace kprof::collect
