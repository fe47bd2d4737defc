#include "record/meter.hpp"

#include "base/clock.hpp"
#include "base/text.hpp"
#include "record/process_scan.hpp"

namespace kprof::record {

Meter::Meter(const Options& options, std::string proc, const events::Target& target, CommandUsage command_usage)
    : options_(options), proc_(std::move(proc)), target_(target), command_usage_(std::move(command_usage)) {
    for (const i32 pid : target.descendants ? options.scope.pids : std::vector<i32>())
        attached_[process_of(proc_, pid)];
    for (const i32 tid : target.descendants ? std::vector<i32>() : target.threads) attached_[tid];
}

void Meter::start() {
    first_machine_ = read_machine_times(options_.roots.proc);
    // A command that waits for its exec has used nothing to speak of.
    const bool is_from_birth = options_.scope.is_command() && options_.delay == 0;
    first_usage_ = is_from_birth ? Usage{.switches = 0} : read_target();
    started_ = monotonic_time();
}

void Meter::look() {
    constexpr size_t few = 16;
    if (attached_.size() > few) return;
    for (auto& [id, last] : attached_)
        last = (target_.descendants ? read_process_times(proc_, id) : read_thread_times(proc_, id)).value_or(last);
}

Usage Meter::read_attached() {
    std::vector<i32> ids;
    for (const auto& [id, last] : attached_) ids.push_back(id);
    Usage usage;
    for (auto& [id, last] : attached_) {
        last = (target_.descendants ? read_process_times(proc_, id) : read_thread_times(proc_, id)).value_or(last);
        usage.add(last);
        for (const i32 child : target_.descendants ? children_of(proc_, id) : std::vector<i32>()) {
            for (const ProcessTimes& member : read_family(proc_, child, ids)) usage.add(member);
        }
    }
    return usage;
}

/// Only cgroup v2 has this file.
std::optional<Usage> Meter::read_cgroup() const {
    const std::string text = read_file(fmt::format("/proc/self/fd/{}/cpu.stat", target_.cgroup)).value_or("");
    std::map<std::string_view, u64> times;
    for (std::string_view line : split(text, '\n')) {
        const std::string_view key = next_word(line);
        times[key] = parse_unsigned(next_word(line)).value_or(0) * microsecond;
    }
    if (!times.contains("usage_usec") || !options_.scope.cpus.empty()) return std::nullopt;
    return Usage{.time = times["usage_usec"], .system_time = times["system_usec"], .error = clock_tick()};
}

std::optional<Usage> Meter::read_target() {
    const Scope& scope = options_.scope;
    if (scope.is_per_cpu()) return scope.cgroup.empty() ? std::nullopt : read_cgroup();
    const u64 before = monotonic_time();
    Usage usage = scope.attaches() ? read_attached() : command_usage_();
    if (usage.error != 0) usage.error += (monotonic_time() - before) * target_.cpus.size();
    return usage;
}

std::optional<Usage> Meter::usage_so_far() {
    const std::optional<Usage> usage = read_target();
    return usage && first_usage_ ? std::optional(usage->since(*first_usage_)) : std::nullopt;
}

Evidence Meter::take_evidence(Hotplug& hotplug) {
    const Scope& scope = options_.scope;
    Evidence evidence{.is_of_cpus = scope.is_per_cpu(), .is_of_whole_cpus = scope.is_per_cpu() && scope.cgroup.empty()};
    if (started_ == 0) return evidence;
    const u64 now = monotonic_time();
    evidence.duration = now - std::exchange(started_, now);
    const std::optional<Usage> usage = read_target();
    if (usage && first_usage_) evidence.usage = usage->since(*first_usage_);
    first_usage_ = usage;

    const MachineTimes machine = read_machine_times(options_.roots.proc);
    evidence.switches_of_machine = machine.switches - first_machine_.switches;
    for (const u32 cpu : target_.cpus) {
        const auto first = first_machine_.cpus.find(cpu);
        const auto last = machine.cpus.find(cpu);
        const bool was_online = first != first_machine_.cpus.end();
        const bool is_online = last != machine.cpus.end();
        if (scope.is_per_cpu()) evidence.time_of_returned_cpus += hotplug.unwatched(cpu);
        if (!was_online || !is_online || hotplug.was_away(cpu)) {
            evidence.had_passing_cpus |= was_online || is_online || hotplug.unwatched(cpu) != 0;
            continue;
        }
        ++evidence.cpus;
        for (const auto time : {&CpuTimes::idle, &CpuTimes::interrupts, &CpuTimes::stolen})
            evidence.machine.*time += last->second.*time - std::min(last->second.*time, first->second.*time);
    }
    first_machine_ = machine;
    hotplug.count_afresh();
    return evidence;
}

}  // namespace kprof::record
