#pragma once

#include <algorithm>

#include "profile/profile.hpp"

namespace kprof::analysis {

/// A stretch of the recording in intervals, which start at multiples of their length. Times are in microseconds.
struct TimeAxis {
    u64 from = 0;
    u64 until = 1;
    u64 interval = 1;

    /// As much of the profile as the window has. An `interval` of 0 asks for a round one that gives about 50. Throws if
    /// the samples have no times, or there would be too many intervals.
    static TimeAxis of(const Profile& profile, const Window& window, u64 interval);

    [[nodiscard]] size_t count() const { return position(until - 1) + 1; }
    [[nodiscard]] size_t position(u64 time) const {
        return std::clamp(time, from, until - 1) / interval - from / interval;
    }
    [[nodiscard]] u64 start(size_t position) const { return (from / interval + position) * interval; }
    /// The first and the last may be shorter than the others.
    [[nodiscard]] u64 length(size_t position) const {
        return std::min(until, start(position + 1)) - std::max(from, start(position));
    }
    /// With which every start is exact, in seconds.
    [[nodiscard]] int decimals() const;
    bool operator==(const TimeAxis&) const = default;

    /// Calls `visit` with each part of a sample that lasts across intervals. It is counted in the first.
    template <typename Visit>
    void split(const Sample& sample, const Event& event, const Visit& visit) const {
        const size_t last = position(sample.end(event) - 1);
        Sample rest = sample;
        for (size_t next = position(sample.time) + 1; next <= last; ++next) {
            Sample part = rest;
            part.weight = static_cast<double>(start(next) - rest.time) * 1000;
            visit(part);
            rest.time = start(next);
            rest.weight -= part.weight;
            rest.count = 0;
        }
        visit(rest);
    }
};

constexpr double in_seconds(u64 time) { return static_cast<double>(time) / 1e6; }

}  // namespace kprof::analysis
