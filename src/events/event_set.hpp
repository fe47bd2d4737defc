#pragma once

#include <poll.h>

#include <functional>
#include <map>
#include <vector>

#include "events/plan.hpp"
#include "events/ring.hpp"
#include "events/ring_sizes.hpp"

namespace kprof::events {

/// The CPU that a target is kept on, and the size of its ring. The others then need only small ones.
struct Home {
    u32 cpu = 0;
    size_t pages = 0;
};

/// Whom and where to sample.
struct Target {
    /// Empty for everything that runs on the CPUs.
    std::vector<i32> threads;
    /// These and their siblings, any of which may change what the process has mapped.
    std::vector<i32> tracked_threads;
    /// Some may be offline.
    std::vector<u32> cpus;
    /// Also the threads and processes that these start.
    bool descendants = true;
    bool start_on_exec = false;
    /// An open cgroup folder, or -1.
    int cgroup = -1;
    /// Only processes, mappings and waits are followed until `enable_delayed`.
    bool delayed = false;
    /// Leaves out the plan's events that record waiting, which slow every switch.
    bool without_waits = false;
    /// Each record of a process or a mapping makes its ring readable.
    bool hears_execs_at_once = false;
    std::optional<Home> home;
};

/// A plan's events, opened on a target, and their rings. Records of processes and mappings have rings to themselves,
/// so that a flood of samples can't crowd them out.
class EventSet {
public:
    /// Times are in nanoseconds, summed over the sampled threads or CPUs.
    struct Totals {
        /// What the event counted, sampled or not.
        u64 count = 0;
        /// For how long the target ran with the event enabled, and for how much of that the event had a counter.
        u64 enabled = 0;
        u64 running = 0;
        u64 lost = 0;
    };
    /// For how long an event should have counted, and for how much of that it had a hardware counter.
    struct CounterTime {
        u64 wanted = 0;
        u64 running = 0;
    };
    /// By event and CPU, which is `any_cpu` where threads are sampled.
    using CounterTimes = std::map<std::pair<size_t, u32>, CounterTime>;
    static constexpr u32 any_cpu = ~u32{0};

    /// Told of each ring's records, and then whether the ring may have overflowed.
    struct Consumer {
        std::function<std::shared_ptr<StackLoan>(Bytes, Role)> record;
        Ring::Recall recall;
        std::function<void(Role, bool overflowed)> end_of_ring = [](Role, bool) {};
    };

    /// The descriptors that it takes to run a BPF program at each sample, and to write beside the samples.
    struct Taps {
        std::vector<int> of_threads;
        std::vector<int> of_cpus;
        /// By CPU.
        std::map<u32, int> rings;
    };

    /// The plan must outlive it.
    EventSet(const Plan& plan, Target target);

    /// The size of a home's ring with which two sets fit in the locked-memory limit at once.
    static size_t pages_for_two(const Plan& plan, u32 home);

    /// Events that wait for an exec are left to it.
    void enable();
    void enable_delayed();
    void disable();

    /// Knows the ids of these events.
    [[nodiscard]] const Decoder& decoder() const { return decoder_; }
    /// One for each ring that can still get records. Give them back, polled, to `note_hangups`.
    [[nodiscard]] std::vector<pollfd> poll_entries() const;
    void note_hangups(const std::vector<pollfd>& polled);
    /// False once every sampled thread has exited.
    [[nodiscard]] bool target_is_alive() const;

    /// Samples go first, so that every mapping that they depend on is in the same pass.
    /// Returns how many of the losses that were told of are debts that had been taken.
    u64 drain(const Consumer& consumer);
    /// Whether a ring of samples may have lost some since the last call, and has yet to tell of them.
    bool take_debts();
    /// For each of the plan's events.
    [[nodiscard]] std::vector<Totals> totals() const;
    /// Of those that wait for a counter.
    [[nodiscard]] CounterTimes counter_times() const;
    [[nodiscard]] const Target& target() const { return target_; }
    [[nodiscard]] Taps taps() const;
    /// By CPU, the newest one.
    [[nodiscard]] std::map<u32, int> descriptors_of(Role role) const;
    [[nodiscard]] bool has_events_of_cpus() const;
    /// The events of a CPU end when it goes offline, while those of a thread go on. This clock stops when they do.
    /// Nothing for a CPU that is to have none, or none yet.
    [[nodiscard]] std::optional<u64> clock_of(u32 cpu) const;
    /// Replaces the events of a CPU that has come online, or whose cgroup has been made anew. The decoder learns their
    /// ids.
    void reopen(u32 cpu);

    /// Set if the locked-memory limit made the rings smaller than they should be.
    [[nodiscard]] bool rings_are_cramped() const { return sizes_.is_cramped() || lacks_ring_; }
    /// Less than the plan's where such rings would hold too few samples.
    [[nodiscard]] u32 stack_bytes() const { return sizes_.stack_bytes(); }

private:
    struct Opened {
        Descriptor descriptor;
        size_t event = 0;
        u32 cpu = 0;
        /// -1 for all that runs on the CPU.
        i32 thread = -1;
        bool waits_for_exec = false;
        bool delayed = false;
        /// For a thread's event that isn't on every CPU, and so can't tell for how long it should have counted.
        Descriptor clock;
        /// Once it has been replaced and closed.
        Totals last_totals;

        [[nodiscard]] Totals totals() const;
        void switch_to(unsigned long request) const;
    };
    struct Channel {
        u32 cpu = 0;
        Role role = Role::sampling;
        Ring ring;
        /// The descriptors that write here and haven't hung up.
        std::vector<int> writers;
        /// Since `counted_from_`.
        u64 records = 0;
        bool is_in_debt = false;
    };

    /// Returns false if the rings don't fit in the locked-memory limit.
    bool open_on(const std::vector<u32>& cpus, bool with_threads);
    bool open_encoding(size_t index, const Encoding& encoding, u32 cpu, bool is_online);
    bool attach(const Descriptor& event, u32 cpu, Role role, size_t pages);
    void retire(Opened& event);
    [[nodiscard]] bool is_bound_to_cpus(const EventSpec& spec) const;
    /// Of the two events that take the stacks of waits, only one is enabled at a time.
    [[nodiscard]] bool is_resting(const EventSpec& spec) const {
        return spec.role == Role::off_cpu && spec.is_brief != takes_brief_copies_;
    }
    void suit_copies_to_switches();

    const Plan& plan_;
    Target target_;
    RingSizes sizes_;
    size_t online_cpus_ = 0;
    Decoder decoder_;
    std::vector<Opened> opened_;
    std::vector<Channel> channels_;
    /// By group, CPU and thread, while those are being opened.
    std::map<std::tuple<u32, u32, i32>, int> leaders_;
    bool lacks_ring_ = false;
    bool takes_brief_copies_ = false;
    /// Nothing unless the events are enabled, and there is a choice of copies.
    std::optional<u64> counted_from_;
};

}  // namespace kprof::events
