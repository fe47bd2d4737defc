#include "collect/processes.hpp"

#include "base/clock.hpp"

namespace kprof::collect {

Processes::Task& Processes::task_of(const events::Task& task) {
    if (const auto known = tasks_.find(task.tid); known != tasks_.end()) {
        if (known->second.pid == task.pid) return known->second;
        remove(task.tid);
    }
    ++processes_[task.pid].threads;
    // It may run unsampled on the CPU of its birth, and on the one that exec moves it to.
    periods_begun_ += 2;
    Task& added = tasks_[task.tid] = {.pid = task.pid};
    if (task.tid == 0) added.name = "swapper";
    return added;
}

void Processes::remove(i32 tid) {
    const auto task = tasks_.find(tid);
    if (task == tasks_.end()) return;
    if (--processes_[task->second.pid].threads == 0) processes_.erase(task->second.pid);
    tasks_.erase(task);
}

Process& Processes::process(const events::Task& task) { return processes_[task_of(task).pid]; }

void Processes::fork(const events::ForkRecord& record, u64 time) {
    // A parent outside the PID namespace passes for the idle task.
    const auto parent_task = record.parent.tid != 0 ? tasks_.find(record.parent.tid) : tasks_.end();
    const auto name = parent_task != tasks_.end() ? parent_task->second.name : std::nullopt;
    const auto parent = processes_.find(record.parent.pid);
    const Process inherited = parent != processes_.end() ? parent->second : Process();
    if (record.synthetic && tasks_.contains(record.task.tid)) return;

    // The ids may be those of a task that has died.
    if (record.task.tid != record.parent.tid) remove(record.task.tid);
    task_of(record.task).name = name;
    if (record.task.pid == record.parent.pid || record.task.pid != record.task.tid) return;
    Process& child = processes_[record.task.pid];
    child = {.parent = record.parent.pid, .name = name.value_or(""), .started = time, .threads = child.threads};
    if (record.synthetic) return;
    child.execs = inherited.execs;
    child.code = inherited.code;
    child.runtime = inherited.runtime;
    child.python = inherited.python;
    child.inherits_generated_code = inherited.jit || inherited.inherits_generated_code;
    child.inheritance = inherited.jit ? runtimes::Inheritance{inherited.jit, time} : inherited.inheritance;
}

void Processes::rename(const events::CommRecord& record, u64 time) {
    Task& task = task_of(record.task);
    Process& owner = processes_[task.pid];
    // Samples that came before a thread's first name belong under that name.
    if (!task.name && task.id) profile_.threads[*task.id].comm = profile_.threads[*task.id].application = record.name;
    task = {.pid = task.pid, .name = record.name, .cpus = task.cpus};
    if (record.task.tid == record.task.pid) owner.name = record.name;
    if (record.exec)
        owner = {.parent = owner.parent,
                 .name = record.name,
                 .started = time,
                 .threads = owner.threads,
                 .execs = owner.execs + 1};
}

void Processes::exit(const events::ExitRecord& record, u64 time) {
    if (const auto task = tasks_.find(record.task.tid); task != tasks_.end() && time != 0) {
        task->second.exited = time;
        exiting_.emplace_back(time, record.task.tid);
    }
    constexpr u64 grace = 2 * second;
    for (; !exiting_.empty() && exiting_.front().first + grace < time; exiting_.pop_front()) {
        const auto [exited, tid] = exiting_.front();
        const auto task = tasks_.find(tid);
        if (task != tasks_.end() && task->second.exited == exited) remove(tid);
    }
}

void Processes::map(const events::Task& task, const unwind::CodeRange& range) {
    std::shared_ptr<unwind::CodeMap>& code = process(task).code;
    if (code.use_count() > 1) code = std::make_shared<unwind::CodeMap>(*code);
    code->insert(range);
}

void Processes::clear() {
    processes_.clear();
    tasks_.clear();
    exiting_.clear();
    periods_begun_ = 0;
}

void Processes::forget_thread_ids() {
    for (auto& [tid, task] : tasks_) task.id.reset();
}

void Processes::restart_periods() {
    periods_begun_ = 0;
    for (auto& [tid, task] : tasks_) task.cpus = 0;
}

std::vector<events::Task> Processes::living() const {
    std::vector<events::Task> living;
    for (const auto& [tid, task] : tasks_) {
        if (task.exited == 0 && tid != 0) living.push_back({task.pid, tid});
    }
    return living;
}

ThreadId Processes::thread(const events::Task& task) { return id_of(task, task_of(task)); }

ThreadId Processes::thread_on(const events::Task& task, u32 cpu) {
    Task& known = task_of(task);
    const u64 bit = u64{1} << cpu % 64;
    if ((std::exchange(known.cpus, known.cpus | bit) & bit) == 0) ++periods_begun_;
    return id_of(task, known);
}

ThreadId Processes::id_of(const events::Task& task, Task& known) {
    if (!known.id) {
        const std::string comm = known.name.value_or(fmt::format(":{}", task.tid));
        const std::string& application = processes_[task.pid].name;
        known.id = interner_.thread({task.pid, task.tid, comm, application.empty() ? comm : application});
    }
    return *known.id;
}

bool Processes::knows(const events::Task& task) const {
    const auto known = tasks_.find(task.tid);
    return known != tasks_.end() && known->second.exited == 0 && known->second.name.has_value();
}

bool Processes::has_exited(const events::Task& task) const {
    const auto known = tasks_.find(task.tid);
    return known != tasks_.end() && known->second.exited != 0;
}

std::vector<i32> Processes::ancestors(i32 pid) const {
    constexpr size_t most = 4;
    std::vector<i32> pids;
    for (auto known = processes_.find(pid); known != processes_.end() && known->second.parent > 0 && pids.size() < most;
         known = processes_.find(pids.back())) {
        pids.push_back(known->second.parent);
    }
    return pids;
}

}  // namespace kprof::collect
