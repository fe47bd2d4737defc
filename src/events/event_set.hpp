#pragma once

#include <poll.h>

#include <functional>
#include <vector>

#include "events/plan.hpp"
#include "events/ring.hpp"

namespace kprof::events {

/// Whom and where to sample.
struct Target {
    /// Empty for everything that runs on the CPUs.
    std::vector<i32> threads;
    /// These and their siblings, any of which may change what the process has mapped.
    std::vector<i32> tracked_threads;
    std::vector<u32> cpus;
    /// Also the threads and processes that these start.
    bool descendants = true;
    bool start_on_exec = false;
    /// An open cgroup folder, or -1.
    int cgroup = -1;
    /// Only processes, mappings and waits are followed until `enable_delayed`.
    bool delayed = false;
};

/// A plan's events, opened on a target, and their rings. Records of processes and mappings have rings to themselves,
/// so that a flood of samples can't crowd them out.
class EventSet {
public:
    struct Totals {
        /// What the event counted, sampled or not.
        u64 count = 0;
        u64 lost = 0;
    };

    EventSet(const Plan& plan, const Target& target);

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
    void drain(const std::function<std::shared_ptr<StackLoan>(Bytes, Role)>& consume, const Ring::Recall& recall);
    /// For each of the plan's events.
    [[nodiscard]] std::vector<Totals> totals() const;
    /// Set if the locked-memory limit made the rings smaller than they should be.
    [[nodiscard]] bool rings_are_cramped() const { return cramped_; }

private:
    struct Opened {
        Descriptor descriptor;
        size_t event = 0;
        bool waits_for_exec = false;
        bool delayed = false;
    };
    struct Channel {
        u32 cpu = 0;
        Role role = Role::sampling;
        Ring ring;
        /// The descriptors that write here and haven't hung up.
        std::vector<int> writers;
    };

    /// Returns false if the rings don't fit in the locked-memory limit.
    bool open_all(const Plan& plan, const Target& target, size_t pages);
    bool open_encoding(const Plan& plan, size_t index, const Encoding& encoding, const Target& target, size_t pages);
    bool attach(const Descriptor& event, u32 cpu, Role role, size_t pages);

    Decoder decoder_;
    size_t event_count_ = 0;
    std::vector<Opened> opened_;
    std::vector<Channel> channels_;
    bool cramped_ = false;
};

}  // namespace kprof::events
