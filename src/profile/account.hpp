#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/types.hpp"

namespace kprof {

/// Why CPU time has no samples. Traces store these values.
enum class Gap : u8 {
    unexplained,
    short_tasks,
    switching,
    privileged,
    earlier_children,
    interrupts,
    lost,
    throttled,
    shared_counter,
    other_cpus,
    returned_cpus,
    refused_kernel,
    left_out,
    // These have no time, since that is all after the run's end.
    outliving,
    left_asleep,
};

struct GapText {
    /// For JSON.
    std::string_view key;
    /// Follows "the time".
    std::string_view phrase;
};

constexpr std::array<GapText, 15> gap_texts{{
    {"unexplained", "for which no cause was found"},
    {"short_tasks", "of short processes or threads that ended before their next sample"},
    {"switching", "that the kernel took to end tasks, free their memory or switch them, with their events off"},
    {"privileged", "of setuid or unreadable programs, which the kernel stops sampling"},
    {"earlier_children", "of child processes that were already running, which -p doesn't follow"},
    {"interrupts", "with interrupts off, as in their handlers or while a hypervisor held the CPU"},
    {"lost", "of samples that were lost"},
    {"throttled", "in which the kernel throttled sampling"},
    {"shared_counter", "in which other events had the hardware counter"},
    {"other_cpus", "on CPUs that weren't sampled"},
    {"returned_cpus", "in which a CPU may have been back online, and was not yet sampled"},
    {"refused_kernel", "in the kernel, which this user may not sample"},
    {"left_out", "in the mode, user or kernel, that the event leaves out"},
    {"outliving", "after the command's end, of processes that it left running"},
    {"left_asleep", "after the command's end, of processes that it left asleep"},
}};

constexpr const GapText& text_of(Gap gap) { return gap_texts.at(static_cast<size_t>(gap)); }

/// Where a run's CPU time went, in nanoseconds: what the kernel accounted is what was sampled and the gaps. Samples can
/// also come to more, by the time that a hypervisor took between two of them.
struct Account {
    /// A process that a gap is of.
    struct Party {
        Gap gap = Gap::unexplained;
        i32 pid = 0;
        std::string name;
        bool operator==(const Party&) const = default;
    };

    /// For one gap of one run.
    static constexpr size_t most_parties = 64;

    u64 accounted = 0;
    u64 sampled = 0;
    /// By how much the two may differ for no other reason than how they are measured.
    u64 noise = 0;
    std::array<u64, gap_texts.size()> gaps{};
    /// The busiest few of each gap.
    std::vector<Party> parties;

    u64& operator[](Gap gap) { return gaps.at(static_cast<size_t>(gap)); }
    u64 operator[](Gap gap) const { return gaps.at(static_cast<size_t>(gap)); }
    Account& operator+=(const Account& other);
    /// The distinct names of the gap's processes, as a phrase.
    [[nodiscard]] std::string names(Gap gap) const;
    /// Its phrase, with those names.
    [[nodiscard]] std::string describe(Gap gap) const;
    /// The gaps that have time or processes.
    [[nodiscard]] std::vector<Gap> largest_first() const;

    bool operator==(const Account&) const = default;
};

}  // namespace kprof
