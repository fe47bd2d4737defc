#include "record/sleep_watch.hpp"

#include "base/clock.hpp"
#include "record/cpu_times.hpp"
#include "record/process_scan.hpp"

namespace kprof::record {

SleepWatch::SleepWatch(std::string proc, i32 command)
    : proc_(std::move(proc)), command_(command), started_(monotonic_time()), last_look_(started_) {}

std::optional<bool> SleepWatch::is_asleep() const {
    constexpr size_t most_threads = 256;
    size_t asked = 0;
    bool has_seen_any = false;
    for (std::vector<i32> waiting{command_}; !waiting.empty();) {
        const i32 pid = waiting.back();
        waiting.pop_back();
        for (const i32 tid : threads_of(proc_, pid)) {
            if (++asked > most_threads) return std::nullopt;
            const auto thread = read_thread_times(proc_, tid);
            if (thread && thread->is_busy && !thread->is_blocked) return false;
            has_seen_any = has_seen_any || thread;
        }
        for (const i32 child : children_of(proc_, pid)) waiting.push_back(child);
    }
    return has_seen_any ? std::optional(true) : std::nullopt;
}

void SleepWatch::look_now_and_then() {
    const u64 now = monotonic_time();
    if (now - last_look_ < std::max(20 * millisecond, (now - started_) / 20)) return;
    if (const std::optional<bool> asleep = is_asleep()) (*asleep ? asleep_ : awake_) += now - last_look_;
    last_look_ = now;
}

Run::Absence SleepWatch::verdict() const {
    const u64 half = (last_look_ - started_) / 2;
    return asleep_ > half  ? Run::Absence::asleep
           : awake_ > half ? Run::Absence::waiting_for_cpu
                           : Run::Absence::unknown;
}

}  // namespace kprof::record
