#include "record/cpu_times.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "record/process_scan.hpp"

namespace kprof::record {

namespace {

enum class Subject { process, thread };

std::optional<ProcessTimes> read_times(const std::string& path, i32 id, Subject subject) {
    // Counted from the end of the name, which may have any character.
    enum Field : size_t {
        state,
        flags = 6,
        faults,
        childrens_faults,
        user = 11,
        system,
        childrens_user,
        childrens_system,
        threads = 17,
        start = 19
    };
    constexpr u64 exiting_flag = 4;
    const std::string text = read_file(path).value_or("");
    const size_t opening = text.find('(');
    const size_t closing = text.rfind(')');
    const auto fields = split(std::string_view(text).substr(closing + 1), ' ');
    if (closing == std::string::npos || fields.size() <= start) return std::nullopt;
    const auto number = [&fields](Field field) { return parse_unsigned(fields[field]).value_or(0); };
    const auto inherited = [&](Field field) { return subject == Subject::process ? number(field) : 0; };

    clockid_t clock = 0;
    const u64 precise = subject == Subject::process && clock_getcpuclockid(id, &clock) == 0 ? read_clock(clock) : 0;
    const u64 own = std::max(precise, (number(user) + number(system)) * clock_tick());
    const u64 since_start = read_clock(CLOCK_BOOTTIME) - number(start) * clock_tick();
    return ProcessTimes{.pid = id,
                        .name = text.substr(opening + 1, closing - opening - 1),
                        .is_busy = contains("RD", fields[state]),
                        .is_blocked = contains("SDITt", fields[state]),
                        .main_thread_is_exiting = (number(flags) & exiting_flag) != 0,
                        .threads = number(threads),
                        .started = monotonic_time() - std::min(monotonic_time(), since_start),
                        .time = own + (inherited(childrens_user) + inherited(childrens_system)) * clock_tick(),
                        .system_time = (number(system) + inherited(childrens_system)) * clock_tick(),
                        .page_faults = number(faults) + inherited(childrens_faults)};
}

}  // namespace

u64 clock_tick() { return second / static_cast<u64>(sysconf(_SC_CLK_TCK)); }

MachineTimes read_machine_times(const std::string& proc) {
    enum Field : size_t { idle = 4, waiting_for_disk, hard_interrupts, soft_interrupts, stolen };
    MachineTimes machine;
    const std::string text = read_file(proc + "/stat").value_or("");
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with("ctxt ")) machine.switches = parse_unsigned(line.substr(5)).value_or(0);
        if (!line.starts_with("cpu")) continue;
        const auto fields = split(line, ' ');
        const auto cpu = parse_unsigned(fields.front().substr(3));
        if (!cpu || fields.size() <= stolen) continue;
        const auto time = [&fields](Field field) { return parse_unsigned(fields[field]).value_or(0) * clock_tick(); };
        machine.cpus[static_cast<u32>(*cpu)] = {time(idle) + time(waiting_for_disk),
                                                time(hard_interrupts) + time(soft_interrupts), time(stolen)};
    }
    return machine;
}

void Usage::add(const ProcessTimes& process) {
    time += process.time;
    system_time += process.system_time;
    page_faults += process.page_faults;
    switches.reset();
    // Each is rounded down at both ends of a stretch, so their errors mostly cancel.
    error = static_cast<u64>(std::hypot(error, clock_tick()));
}

Usage Usage::since(const Usage& before) const {
    const auto growth = [&](u64 Usage::*figure) { return this->*figure - std::min(this->*figure, before.*figure); };
    return {
        growth(&Usage::time), std::min(growth(&Usage::system_time), growth(&Usage::time)), growth(&Usage::page_faults),
        switches && before.switches ? std::optional(*switches - *before.switches) : std::nullopt, error + before.error};
}

std::optional<ProcessTimes> read_process_times(const std::string& proc, i32 pid) {
    return read_times(fmt::format("{}/{}/stat", proc, pid), pid, Subject::process);
}

std::string thread_folder(const std::string& proc, i32 tid) { return fmt::format("{0}/{1}/task/{1}", proc, tid); }

std::optional<ProcessTimes> read_thread_times(const std::string& proc, i32 tid) {
    return read_times(thread_folder(proc, tid) + "/stat", tid, Subject::thread);
}

std::optional<u64> resident_size(const std::string& proc, i32 pid) {
    const std::string line = read_line(fmt::format("{}/{}/statm", proc, pid));
    const auto sizes = split(line, ' ');
    const auto pages = sizes.size() > 1 ? parse_unsigned(sizes[1]) : std::nullopt;
    return pages ? std::optional(*pages * static_cast<u64>(sysconf(_SC_PAGESIZE))) : std::nullopt;
}

std::vector<i32> children_of(const std::string& proc, i32 pid) {
    std::vector<i32> children;
    for (const i32 tid : threads_of(proc, pid)) {
        const std::string list = read_line(fmt::format("{}/{}/task/{}/children", proc, pid, tid));
        for (const std::string_view word : split(list, ' '))
            children.push_back(static_cast<i32>(parse_unsigned(word).value_or(0)));
    }
    return children;
}

std::vector<ProcessTimes> read_family(const std::string& proc, i32 pid, const std::vector<i32>& others) {
    std::vector<ProcessTimes> family;
    for (std::vector<i32> waiting{pid}; !waiting.empty();) {
        auto member = read_process_times(proc, waiting.back());
        waiting.pop_back();
        if (!member || member->pid == getpid() || std::count(others.begin(), others.end(), member->pid) != 0) continue;
        for (const i32 child : children_of(proc, member->pid)) waiting.push_back(child);
        family.push_back(std::move(*member));
    }
    return family;
}

}  // namespace kprof::record
