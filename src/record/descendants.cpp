#include "record/descendants.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/clock.hpp"

namespace kprof::record {
namespace {

u64 to_nanoseconds(const timeval& time) {
    return static_cast<u64>(time.tv_sec) * second + static_cast<u64>(time.tv_usec) * microsecond;
}

bool has_children() {
    siginfo_t ignored{};
    return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

std::vector<i32> own_children(const std::string& proc) {
    return has_children() ? children_of(proc, getpid()) : std::vector<i32>();
}

}  // namespace

Descendants::Descendants(std::string proc) : proc_(std::move(proc)) {
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    for (const i32 child : own_children(proc_)) strangers_.insert(child);
    // Their orphans would come too, and nothing would tell whose they were.
    adopts_orphans_ = strangers_.empty() && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

Descendants::~Descendants() { prctl(PR_SET_CHILD_SUBREAPER, 0); }

std::optional<int> Descendants::reap(i32 pid) {
    std::optional<int> wanted;
    int status = 0;
    rusage usage{};
    for (i32 child = 0; (child = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        if (child == pid) wanted = status;
        if (strangers_.erase(child) != 0 && child != pid) continue;
        reaped_.time += to_nanoseconds(usage.ru_utime) + to_nanoseconds(usage.ru_stime);
        reaped_.system_time += to_nanoseconds(usage.ru_stime);
        reaped_.switches = reaped_.switches.value_or(0) + static_cast<u64>(usage.ru_nvcsw + usage.ru_nivcsw);
        reaped_.page_faults += static_cast<u64>(usage.ru_minflt + usage.ru_majflt);
        peak_memory_ = std::max(peak_memory_, static_cast<u64>(usage.ru_maxrss) * 1024);
    }
    return wanted;
}

std::vector<ProcessTimes> Descendants::unreaped() const {
    std::vector<ProcessTimes> all;
    for (const i32 child : own_children(proc_)) {
        if (strangers_.contains(child)) continue;
        for (ProcessTimes& member : read_family(proc_, child)) all.push_back(std::move(member));
    }
    return all;
}

Usage Descendants::usage() const {
    Usage usage = reaped_;
    for (const ProcessTimes& process : unreaped()) usage.add(process);
    return usage;
}

std::vector<Account::Party> Descendants::survivors() {
    const u64 whole = usage().time;
    constexpr u64 time_to_tidy_up = 50 * millisecond;
    std::vector<ProcessTimes> left = unreaped();
    for (const u64 deadline = monotonic_time() + second;
         std::any_of(left.begin(), left.end(), std::mem_fn(&ProcessTimes::is_busy)) &&
         usage().time < whole + time_to_tidy_up && monotonic_time() < deadline;
         left = unreaped()) {
        poll(nullptr, 0, 5);
        reap();
    }
    std::erase_if(left,
                  [](const ProcessTimes& process) { return process.main_thread_is_exiting && process.threads <= 1; });
    std::stable_sort(left.begin(), left.end(), [](const auto& a, const auto& b) { return a.time > b.time; });
    left.resize(std::min(left.size(), Account::most_parties));

    // An idle helper, such as an agent, is no loss. Where the command did next to nothing, it was only a launcher.
    const bool only_launched = whole < 50 * millisecond;
    std::vector<Account::Party> parties;
    for (const ProcessTimes& process : left) {
        const bool is_at_work = only_launched || process.is_busy || process.time >= whole / 10;
        parties.push_back({is_at_work ? Gap::outliving : Gap::left_asleep, process.pid, process.name});
    }
    return parties;
}

bool Descendants::end_all(const std::function<void()>& reap_some) {
    const u64 end_of_grace = monotonic_time() + 300 * millisecond;
    // Freeing much memory, or a stuck device, keeps a killed process for a while.
    const u64 end_of_patience = end_of_grace + 10 * second;
    for (const ProcessTimes& process : unreaped()) kill(process.pid, SIGTERM);
    for (reap_some(); has_children(); reap_some()) {
        if (monotonic_time() >= end_of_grace) {
            bool could_kill = false;
            for (const ProcessTimes& process : unreaped()) could_kill |= kill(process.pid, SIGKILL) == 0;
            if (!could_kill || monotonic_time() >= end_of_patience) return false;
        }
        poll(nullptr, 0, 2);
    }
    return true;
}

}  // namespace kprof::record
