#include "record/hotplug.hpp"

#include "base/clock.hpp"
#include "events/sysfs_events.hpp"

namespace kprof::record {
namespace {

constexpr u64 shortest_interval = 50 * millisecond;
/// Reading a CPU's clock interrupts it.
constexpr u64 interval_per_cpu = 4 * millisecond;

}  // namespace

Hotplug::Hotplug(events::EventSet& events)
    : events_(events), started_(monotonic_time()), next_look_(started_ + shortest_interval) {}

std::optional<u64> Hotplug::look_now_and_then() {
    const u64 now = monotonic_time();
    if (now < next_look_ || !events_.has_events_of_cpus()) return std::nullopt;
    std::string listing;
    append_from(present_file_, 0, 4096, listing);
    if (listing != std::exchange(present_listing_, listing) || present_.empty()) present_ = events::present_cpus({});
    next_look_ = now + std::max(shortest_interval, interval_per_cpu * present_.size());
    std::vector<u32> online;

    std::optional<u64> missing_from;
    for (const u32 number : present_) {
        const std::optional<u64> clock = events_.clock_of(number);
        if (!clock) continue;
        Cpu& cpu = cpus_.try_emplace(number, Cpu{.known_until = started_}).first->second;
        if (const u64 before = std::exchange(cpu.clock, *clock); *clock != before) {
            cpu.known_until = std::min(now, cpu.known_until + *clock - before);
            // The two clocks drift apart.
            if (now - cpu.known_until < millisecond) cpu.known_until = now;
            continue;
        }
        cpu.was_away = true;
        if (online.empty()) online = events::online_cpus({});
        if (std::binary_search(online.begin(), online.end(), number)) {
            events_.reopen(number);
            cpu.clock = 0;
            cpu.unwatched += monotonic_time() - cpu.known_until;
            missing_from = std::min(missing_from.value_or(now), cpu.known_until);
        }
        cpu.known_until = monotonic_time();
    }
    return missing_from;
}

void Hotplug::reopen_all() {
    for (const u32 number : events::online_cpus({})) {
        events_.reopen(number);
        cpus_[number].clock = 0;
        cpus_[number].known_until = monotonic_time();
    }
}

}  // namespace kprof::record
