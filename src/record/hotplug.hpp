#pragma once

#include <map>

#include "events/event_set.hpp"

namespace kprof::record {

/// Gives a CPU its events again when it comes online. The kernel sends no record of that, and a CPU may have come and
/// gone between two looks, so the sign is that its events' clock stands still.
class Hotplug {
public:
    explicit Hotplug(events::EventSet& events);

    /// Returns the earliest time from which records may be missing, if it has opened new events.
    std::optional<u64> look_now_and_then();
    /// Gives new events to every CPU that is online.
    void reopen_all();

    /// Whether the CPU has been without events at some time.
    [[nodiscard]] bool was_away(u32 cpu) const { return cpus_.contains(cpu) && cpus_.at(cpu).was_away; }
    /// The most time for which it was online without them.
    [[nodiscard]] u64 unwatched(u32 cpu) const { return cpus_.contains(cpu) ? cpus_.at(cpu).unwatched : 0; }
    /// Those two then tell only of what is to come.
    void count_afresh() {
        for (auto& [number, cpu] : cpus_) cpu = {cpu.clock, cpu.known_until};
    }

private:
    struct Cpu {
        u64 clock = 0;
        /// Up to this time it had its events, or was offline.
        u64 known_until = 0;
        u64 unwatched = 0;
        bool was_away = false;
    };

    events::EventSet& events_;
    /// Kept open, since opening it would be much of what an idle recorder does.
    Descriptor present_file_ = open_regular(SystemRoots().sys + "/devices/system/cpu/present");
    std::string present_listing_;
    std::vector<u32> present_;
    std::map<u32, Cpu> cpus_;
    u64 started_;
    u64 next_look_;
};

}  // namespace kprof::record
