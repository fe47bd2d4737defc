#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/function_names.hpp"

namespace kprof::analysis {

/// An empty list lets everything through. Images and symbols are those of a sample's innermost frame.
struct Filter {
    std::vector<std::string> comms;
    std::vector<std::string> images;
    std::vector<std::string> symbols;
    std::vector<u32> pids;
    std::vector<u32> tids;
    std::vector<u32> cpus;
};

struct Amount {
    double samples = 0;
    double weight = 0;

    void add(const Sample& sample) {
        samples += sample.count;
        weight += sample.weight;
    }
    Amount& operator+=(const Amount& other) {
        samples += other.samples;
        weight += other.weight;
        return *this;
    }
};

/// The samples of one event that pass a filter. Every percentage is of these.
struct Selection {
    const FunctionNames& names;
    EventId event_id = 0;
    std::vector<const Sample*> samples;
    std::vector<const Sample*> calls;
    Amount total;
    /// Samples whose stack doesn't reach its root.
    double cut = 0;

    [[nodiscard]] const Profile& profile() const { return names.profile(); }
    [[nodiscard]] const Event& event() const { return profile().events[event_id]; }
    /// Whether any sample has a caller.
    [[nodiscard]] bool has_stacks() const;
    [[nodiscard]] double percent(double weight) const { return total.weight > 0 ? 100 * weight / total.weight : 0; }
};

Selection select(const FunctionNames& names, EventId event, const Filter& filter = {});

/// A sentence for each pattern that matches nothing in the profile, with the nearest names, and for each filter on
/// something that the profile doesn't tell.
std::vector<std::string> unmatched_patterns(const FunctionNames& names, const Filter& filter);

/// The event of that name; for "", the one to show by default. Throws if there is none.
EventId choose_event(const Profile& profile, const std::string& name);

}  // namespace kprof::analysis
