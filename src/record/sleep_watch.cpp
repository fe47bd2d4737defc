#include "record/sleep_watch.hpp"

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "record/cpu_times.hpp"
#include "record/process_scan.hpp"

namespace kprof::record {

SleepWatch::SleepWatch(std::string proc, i32 command, u64 rate, u64 samples_so_far)
    : proc_(std::move(proc)),
      command_(command),
      rate_(rate),
      samples_(samples_so_far),
      started_(monotonic_time()),
      last_look_(started_) {}

/// The looks can fall in step with a periodic program, and so always find it running.
Run::Absence SleepWatch::absence_of_runnable(i32 tid) const {
    const std::string line = read_line(thread_folder(proc_, tid) + "/schedstat");
    std::string_view words = line;
    const u64 ran = parse_unsigned(next_word(words)).value_or(0);
    const u64 queued = parse_unsigned(next_word(words)).value_or(0);
    return queued > ran       ? Run::Absence::waiting_for_cpu
           : queued < ran / 4 ? Run::Absence::asleep
                              : Run::Absence::unknown;
}

Run::Absence SleepWatch::look() const {
    constexpr size_t most_threads = 256;
    size_t asked = 0;
    bool has_seen_any = false;
    for (std::vector<i32> waiting{command_}; !waiting.empty();) {
        const i32 pid = waiting.back();
        waiting.pop_back();
        for (const i32 tid : threads_of(proc_, pid)) {
            if (++asked > most_threads) return Run::Absence::unknown;
            const auto thread = read_thread_times(proc_, tid);
            if (thread && thread->is_busy && !thread->is_blocked) return absence_of_runnable(tid);
            has_seen_any = has_seen_any || thread;
        }
        for (const i32 child : children_of(proc_, pid)) waiting.push_back(child);
    }
    return has_seen_any ? Run::Absence::asleep : Run::Absence::unknown;
}

void SleepWatch::look_now_and_then(u64 samples_so_far) {
    const u64 now = monotonic_time();
    if (now - last_look_ < std::max(20 * millisecond, (now - started_) / 20)) return;
    // Where the samples show that it had a CPU, a look would only cost time.
    const u64 samples = samples_so_far - std::min(samples_so_far, std::exchange(samples_, samples_so_far));
    const bool had_cpu = rate_ != 0 && samples * second / rate_ >= (now - last_look_) / 5 * 4;
    if (const Run::Absence absence = had_cpu ? Run::Absence::asleep : look(); absence != Run::Absence::unknown)
        (absence == Run::Absence::asleep ? asleep_ : queued_) += now - last_look_;
    last_look_ = now;
}

Run::Absence SleepWatch::verdict() const {
    const u64 half = (last_look_ - started_) / 2;
    return asleep_ > half   ? Run::Absence::asleep
           : queued_ > half ? Run::Absence::waiting_for_cpu
                            : Run::Absence::unknown;
}

}  // namespace kprof::record
