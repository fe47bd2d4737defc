#include "record/descendants.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.hpp"

namespace kprof::record {
namespace {

u64 to_nanoseconds(const timeval& time) {
    return static_cast<u64>(time.tv_sec) * second + static_cast<u64>(time.tv_usec) * microsecond;
}

std::vector<i32> own_children(const std::string& proc) {
    siginfo_t ignored{};
    const bool has_any = waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
    return has_any ? children_of(proc, getpid()) : std::vector<i32>();
}

}  // namespace

Descendants::Descendants(std::string proc) : proc_(std::move(proc)) {
    for (const i32 child : own_children(proc_)) {
        for (const ProcessTimes& member : read_family(proc_, child)) strangers_.insert(member.pid);
    }
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Descendants::~Descendants() { prctl(PR_SET_CHILD_SUBREAPER, 0); }

std::optional<int> Descendants::reap(i32 pid) {
    std::optional<int> wanted;
    int status = 0;
    rusage usage{};
    for (i32 child = 0; (child = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        if (child == pid) wanted = status;
        if (strangers_.erase(child) != 0 && child != pid) continue;
        reaped_.user_time += to_nanoseconds(usage.ru_utime);
        reaped_.system_time += to_nanoseconds(usage.ru_stime);
        reaped_.switches += static_cast<u64>(usage.ru_nvcsw + usage.ru_nivcsw);
        reaped_.page_faults += static_cast<u64>(usage.ru_minflt + usage.ru_majflt);
    }
    return wanted;
}

Usage Descendants::usage() const {
    Usage usage = reaped_;
    std::vector<ProcessTimes> living;
    for (const i32 child : own_children(proc_)) {
        if (strangers_.contains(child)) continue;
        for (ProcessTimes& member : read_family(proc_, child)) {
            usage.user_time += member.time - member.system_time;
            usage.system_time += member.system_time;
            if (!member.main_thread_is_exiting || member.threads > 1) living.push_back(std::move(member));
        }
    }
    std::stable_sort(living.begin(), living.end(), [](const auto& a, const auto& b) { return a.time > b.time; });
    // An idle helper, such as an agent, is no loss. Where the command did next to nothing, it was only a launcher.
    const u64 whole = usage.user_time + usage.system_time;
    const bool only_launched = whole < 50 * millisecond;
    for (const ProcessTimes& process : living) {
        if (only_launched || process.is_running || process.time >= whole / 10)
            usage.outliving.push_back({Gap::outliving, process.pid, process.name});
    }
    return usage;
}

}  // namespace kprof::record
