#include "collect/process_log.hpp"

namespace kprof::collect {

void ProcessLog::begin_run(RunId run, u64 time) {
    run_ = run;
    began_ = time;
    has_run_ended_ = false;
}

void ProcessLog::add_thread(const events::Task& task, u64 time) {
    if (const auto known = threads_.find(task.tid); known != threads_.end() && known->second.pid == task.pid) return;
    exit(task.tid, time);
    threads_[task.tid] = {task.pid};
    ++processes_[task.pid].threads;
}

void ProcessLog::fork(const events::ForkRecord& record, u64 time) {
    const i32 pid = record.task.pid;
    // The id may be that of a task whose end was lost.
    exit(record.task.tid, time);
    if (pid == record.task.tid && !processes_.contains(pid)) {
        const auto parent = processes_.find(record.parent.pid);
        const Process inherited = parent != processes_.end() ? parent->second : Process{.exec = {pid, time}};
        processes_[pid] = {{run_, pid, record.parent.pid, inherited.life.comm, {}, on_axis(time)}, inherited.exec};
    }
    if (processes_.contains(pid)) add_thread(record.task, time);
}

void ProcessLog::rename(const events::CommRecord& record, u64 time) {
    const i32 pid = record.task.pid;
    const auto [entry, is_new] = processes_.try_emplace(pid);
    Process& process = entry->second;
    if (is_new) {
        process.life = {.run = run_, .pid = pid, .parent = sources_.parent(pid), .start = on_axis(began_)};
        process.life.began_earlier = !record.exec;
        process.exec = {pid, 0};
        // They are read now, while it is likely to be there.
        if (!record.exec) sources_.arguments(pid, 0);
    }
    add_thread(record.task, time);
    if (pid == record.task.tid || process.life.comm.empty()) process.life.comm = record.name;
    if (!record.exec) return;
    process.exec = {pid, time};
    note_running(pid, time);
    if (process.threads == 1) return;
    // If another thread than the first has called exec, its old id ends without a record.
    std::vector<i32> gone;
    for (const auto& [tid, thread] : threads_) {
        if (thread.pid == pid && tid != pid) gone.push_back(tid);
    }
    for (const i32 tid : gone) exit(tid, time);
}

void ProcessLog::note_running(i32 tid, u64 time) {
    const auto thread = threads_.find(tid);
    if (thread != threads_.end() && !thread->second.running_since) thread->second.running_since = time;
}

void ProcessLog::note_switch_out(i32 tid, u64 time) {
    const auto thread = threads_.find(tid);
    if (thread == threads_.end()) return;
    const u64 since = std::exchange(thread->second.running_since, std::nullopt).value_or(time);
    processes_[thread->second.pid].cpu_time += time - std::min(time, since);
}

void ProcessLog::exit(i32 tid, u64 time) {
    note_switch_out(tid, time);
    const auto thread = threads_.extract(tid);
    if (!thread || --processes_[thread.mapped().pid].threads != 0) return;
    Process process = std::move(processes_.extract(thread.mapped().pid).mapped());
    process.life.arguments = sources_.arguments(process.exec.first, process.exec.second);
    process.life.end = std::max(process.life.start, on_axis(time));
    process.life.cpu_time = process.cpu_time / microsecond;
    process.life.ended_later = has_run_ended_;
    profile_.processes.push_back(std::move(process.life));
}

void ProcessLog::note_gap(u64 time) {
    for (const auto& [tid, thread] : threads_) note_switch_out(tid, time);
}

void ProcessLog::end_run(u64 time) {
    has_run_ended_ = true;
    while (!threads_.empty()) exit(threads_.begin()->first, time);
}

}  // namespace kprof::collect
