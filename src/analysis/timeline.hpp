#pragma once

#include "analysis/selection.hpp"

namespace kprof::analysis {

/// A selection that has an axis, by interval.
struct Timeline {
    struct Leader {
        FunctionId function = unknown_function;
        Amount amount;
    };
    struct Interval {
        Amount amount;
        /// The few heaviest functions, by self cost.
        std::vector<Leader> leaders;
    };
    /// A busy thread, or several lesser ones.
    struct Track {
        /// Empty for those of different names.
        std::string comm;
        std::vector<ThreadId> threads;
        Amount amount;
        std::vector<double> weights;
    };

    explicit Timeline(const Selection& selection);

    std::vector<Interval> intervals;
    /// Every sample is in one.
    std::vector<Track> tracks;
    /// By ThreadId.
    std::vector<u32> track_of_thread;
};

}  // namespace kprof::analysis
