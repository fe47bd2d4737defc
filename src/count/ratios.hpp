#pragma once

#include "count/counts.hpp"

namespace kprof::count {

struct Ratio {
    double value = 0;
    /// For programs, and for people with its value.
    std::string key;
    std::string text;
};

/// The usual one of a counter that has counts: to another counter, or else to the CPU time.
std::optional<Ratio> ratio_of(const Counter& counter, const Counts& counts);

}  // namespace kprof::count
