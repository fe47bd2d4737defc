#pragma once

#include <span>

#include "count/counts.hpp"
#include "events/event_set.hpp"

namespace kprof::count {

/// Events that only count, opened on a target for one run.
class CounterSet {
public:
    /// Times are in nanoseconds, summed over the threads or CPUs.
    struct Reading {
        /// Scaled up where it shared a hardware counter.
        double count = 0;
        double enabled = 0;
        double running = 0;
        bool is_scaled = false;
    };

    /// A counter that the kernel refuses gets its obstacle, and one that has an obstacle is passed over.
    CounterSet(std::span<Counter> counters, const events::Target& target);

    [[nodiscard]] bool is_empty() const { return opened_.empty(); }

    /// Events that wait for an exec are left to it.
    void start();
    void stop();
    /// One for each counter.
    [[nodiscard]] std::vector<Reading> read() const;

private:
    /// A thread or a CPU; the other is -1.
    struct Site {
        i32 thread = -1;
        int cpu = -1;
    };
    struct Opened {
        Descriptor descriptor;
        size_t counter = 0;
        size_t site = 0;
        bool leads = false;
        /// It tells for how long the thread was on one of the CPUs that have the counter.
        bool is_clock = false;
    };

    /// Returns the errno of a refusal.
    int open_everywhere(size_t counter, const events::EventSpec& spec);
    int open_one(Opened event, const events::EventSpec& spec, const events::Encoding& encoding, const Site& site);
    [[nodiscard]] Descriptor open_at(const events::EventSpec& spec, const events::Encoding& encoding, const Site& site,
                                     int leader) const;
    void explain(Counter& counter, int error) const;

    std::span<Counter> counters_;
    const events::Target& target_;
    std::vector<Site> sites_;
    std::vector<Opened> opened_;
    /// By group, site and kind of core.
    std::map<std::tuple<u32, size_t, std::vector<u32>>, int> leaders_;
};

}  // namespace kprof::count
