#include "collect/wait_pairer.hpp"

namespace kprof::collect {

void WaitPairer::note_switch(const events::SwitchRecord& record, u64 time, size_t position) {
    if (!record.out) switches_.push_back({position, record.task.tid, time, Change::wakes});
    // A task that was preempted is waiting for a CPU, not blocked.
    if (record.out && record.preempted) switches_.push_back({position, record.task.tid, time, Change::was_not_blocked});
}

void WaitPairer::note_exit(const events::Task& task, u64 time, size_t position) {
    switches_.push_back({position, task.tid, time, Change::was_not_blocked});
}

void WaitPairer::catch_up(size_t position) {
    for (; !switches_.empty() && switches_.front().position <= position; switches_.pop_front()) {
        const Switch& next = switches_.front();
        const auto blocked = blocked_.find(next.tid);
        if (blocked == blocked_.end()) continue;
        if (next.change == Change::wakes) charge(blocked->second, next.time);
        blocked_.erase(blocked);
    }
}

void WaitPairer::end_run(u64 time) {
    for (const auto& [tid, wait] : blocked_) charge(wait, time);
    blocked_.clear();
}

void WaitPairer::charge(StackedSample wait, u64 until) {
    wait.time = std::max(wait.time, earliest_);
    if (until <= wait.time) return;
    wait.sample.weight = static_cast<double>(until - wait.time);
    outlet_.deliver(wait);
}

}  // namespace kprof::collect
