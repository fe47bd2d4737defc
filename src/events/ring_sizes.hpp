#pragma once

#include <span>

#include "events/plan.hpp"

namespace kprof::events {

size_t page_size();

/// How large a set of events makes its rings, and how much of each stack fits in them.
class RingSizes {
public:
    /// As large as would suit the plan on that many CPUs, but no more than `most_pages`.
    RingSizes(const Plan& plan, size_t cpus, size_t most_pages);

    /// Of a ring for samples.
    [[nodiscard]] size_t pages() const { return pages_; }
    /// Of a ring that is to be that many times smaller than the usual one for its role.
    [[nodiscard]] size_t pages_for(Role role, size_t divisor = 1) const;
    [[nodiscard]] u32 stack_bytes() const;
    /// An upper bound, in bytes.
    [[nodiscard]] size_t largest_sample() const;
    [[nodiscard]] bool is_cramped() const { return pages_ < wanted_; }

    /// False if they can be no smaller.
    bool halve();
    /// Halves them until a ring for each role on each CPU is within the limit on locked memory, and leaves a second
    /// recorder enough to start. What the user's other recorders have taken shows only when the rings are mapped.
    void fit_limit(std::span<const Role> roles, size_t cpus);

private:
    static size_t pages_for_two_samples(u32 stack_bytes);

    const Plan* plan_;
    size_t wanted_;
    size_t pages_;
};

}  // namespace kprof::events
