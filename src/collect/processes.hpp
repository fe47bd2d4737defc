#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "events/records.hpp"
#include "python/interpreter.hpp"
#include "runtimes/jit_process.hpp"
#include "unwind/unwinder.hpp"

namespace kprof::collect {

struct Process {
    i32 parent = -1;
    std::string name;
    /// Shared with waiting samples and forked children, and copied before it is changed.
    std::shared_ptr<unwind::CodeMap> code = std::make_shared<unwind::CodeMap>();
    std::shared_ptr<runtimes::JitProcess> jit;
    /// It has memory for generated code from its parent, whether or not that had named any.
    bool inherits_generated_code = false;
    runtimes::Inheritance inheritance;
    const runtimes::Runtime* runtime = nullptr;
    std::shared_ptr<const python::Interpreter> python;
    /// When it was forked or last called exec; 0 if that was before the recording.
    u64 started = 0;
    size_t threads = 0;
    /// How often it and its ancestors have called exec during the recording.
    u32 execs = 0;
};

/// The live processes and threads, followed through their records in time order.
class Processes {
public:
    Processes(Profile& profile, Interner& interner) : profile_(profile), interner_(interner) {}

    void fork(const events::ForkRecord& record, u64 time);
    void rename(const events::CommRecord& record, u64 time);
    void exit(const events::ExitRecord& record, u64 time);
    void map(const events::Task& task, const unwind::CodeRange& range);
    void clear();
    void forget_thread_ids();
    /// They then count from now.
    void restart_periods();
    [[nodiscard]] std::vector<events::Task> living() const;

    /// These create what they don't know.
    Process& process(const events::Task& task);
    ThreadId thread(const events::Task& task);
    /// The same, for a sample.
    ThreadId thread_on(const events::Task& task, u32 cpu);

    [[nodiscard]] bool knows(const events::Task& task) const;
    [[nodiscard]] bool has_exited(const events::Task& task) const;
    [[nodiscard]] std::vector<i32> ancestors(i32 pid) const;
    /// A thread's events begin a period of their own on each CPU. This is about the most that were begun in this run,
    /// and so the most that a thread's end left unfinished.
    [[nodiscard]] u64 periods_begun() const { return periods_begun_; }

private:
    struct Task {
        i32 pid = -1;
        std::optional<std::string> name;
        std::optional<ThreadId> id;
        u64 exited = 0;
        /// A bit for each CPU that it was sampled on.
        u64 cpus = 0;
    };

    Task& task_of(const events::Task& task);
    ThreadId id_of(const events::Task& task, Task& known);
    void remove(i32 tid);

    Profile& profile_;
    Interner& interner_;
    std::unordered_map<i32, Process> processes_;
    std::unordered_map<i32, Task> tasks_;
    /// A task is still sampled for a moment after its exit record.
    std::deque<std::pair<u64, i32>> exiting_;
    u64 periods_begun_ = 0;
};

}  // namespace kprof::collect
