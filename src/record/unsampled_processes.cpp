#include "record/unsampled_processes.hpp"

#include <algorithm>
#include <csignal>

#include "base/clock.hpp"

namespace kprof::record {
namespace {

/// For each that was seen: its time after the last look, and that of others like it that came and went between two.
constexpr u64 unseen_time = 200 * millisecond;

}  // namespace

std::vector<i32> UnsampledProcesses::add_children_of(const std::vector<i32>& pids, u64 time) {
    sampled_ = pids;
    std::vector<i32> added;
    for (const i32 pid : pids) {
        for (const i32 child : children_of(proc_, pid)) {
            const auto process = read_process_times(proc_, child);
            if (!process || process->started > time || std::count(pids.begin(), pids.end(), child) != 0) continue;
            add(child, Gap::earlier_children, process->started);
            added.push_back(child);
        }
    }
    return added;
}

void UnsampledProcesses::note_exit(i32 pid, u64 time) {
    if (is_stopped_ || (kill(pid, 0) != 0 && errno == ESRCH)) return;
    const auto process = read_process_times(proc_, pid);
    if (process && !process->main_thread_is_exiting && process->started <= time)
        add(pid, Gap::privileged, process->started);
}

void UnsampledProcesses::add(i32 pid, Gap gap, u64 started) {
    Family& family = families_[pid] = {gap, started};
    look_at(pid, family);
    if (gap == Gap::earlier_children) count_from_now(family);
}

void UnsampledProcesses::count_from_now(Family& family) {
    family.first_time = family.time;
    for (auto& [member, times] : family.members) times.first = times.second.time;
}

bool UnsampledProcesses::look_at(i32 pid, Family& family) const {
    const std::vector<ProcessTimes> members = read_family(proc_, pid, sampled_);
    if (members.empty() || members.front().started > family.started + 2 * clock_tick()) return false;
    // To give -p the first members is to give it those that they start later.
    const bool takes_more = family.members.empty() || family.gap == Gap::privileged;
    u64 time = 0;
    for (const ProcessTimes& member : members) {
        time += member.time;
        if ((takes_more && family.members.size() < Account::most_parties) || family.members.contains(member.pid))
            family.members[member.pid].second = member;
    }
    family.time = std::max(family.time, time);
    return true;
}

void UnsampledProcesses::close(i32 root, const Family& family) {
    const u64 whole = family.time - family.first_time;
    gaps_[family.gap] += whole;
    const auto used_by = [](const std::pair<u64, ProcessTimes>& times) {
        return times.second.time - std::min(times.second.time, times.first);
    };
    u64 of_members = 0;
    for (const auto& [pid, times] : family.members) of_members += used_by(times);
    for (const auto& [pid, times] : family.members) {
        const u64 used = used_by(times) + (pid == root ? whole - std::min(whole, of_members) : 0);
        if (used != 0) parties_.insert({used, {family.gap, pid, times.second.name}});
        if (parties_.size() > Account::most_parties) parties_.erase(std::prev(parties_.end()));
    }
}

void UnsampledProcesses::look() {
    for (auto entry = families_.begin(); entry != families_.end();) {
        Family& family = entry->second;
        if (look_at(entry->first, family)) {
            ++entry;
            continue;
        }
        if (family.gap == Gap::privileged || family.time != family.first_time) gaps_.noise += unseen_time;
        close(entry->first, family);
        entry = families_.erase(entry);
    }
}

void UnsampledProcesses::look_now_and_then() {
    if (families_.empty() || monotonic_time() < next_look_) return;
    const u64 before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    look();
    next_look_ = monotonic_time() + 100 * (read_clock(CLOCK_THREAD_CPUTIME_ID) - before);
}

void UnsampledProcesses::restart() {
    look();
    for (auto& [pid, family] : families_) count_from_now(family);
    gaps_ = {};
    parties_.clear();
}

void UnsampledProcesses::stop() {
    look();
    for (const auto& [pid, family] : std::exchange(families_, {})) close(pid, family);
    is_stopped_ = true;
}

Account UnsampledProcesses::take_part() {
    look();
    for (auto& [pid, family] : families_) {
        close(pid, family);
        count_from_now(family);
    }
    return take();
}

Account UnsampledProcesses::take() {
    is_stopped_ = false;
    for (const auto& [time, party] : std::exchange(parties_, {})) gaps_.parties.push_back(party);
    return std::exchange(gaps_, {});
}

}  // namespace kprof::record
