#pragma once

#include "events/event_set.hpp"
#include "probes/program.hpp"

namespace kprof::probes {

/// Probes that are set. Each is held by a descriptor alone, so the kernel removes them however kprof ends. One serves
/// all CPUs and processes, since it runs a BPF program that writes to the events of whichever CPU it is on.
class Probes {
public:
    /// Throws if none can be set. `sees_self` is whether kprof's own calls of a library's functions are hits.
    Probes(const Sites& sites, const SystemRoots& roots, bool sees_self = false);

    /// From now on the hits go to these events, while they are enabled.
    void connect(const events::EventSet& events) const;
    [[nodiscard]] size_t count() const { return probes_.size(); }
    /// Of the functions that the kernel refused.
    [[nodiscard]] const Diagnostics& warnings() const { return warnings_; }

private:
    Descriptor brief_;
    Descriptor with_stacks_;
    std::vector<Descriptor> probes_;
    Diagnostics warnings_;
};

}  // namespace kprof::probes
