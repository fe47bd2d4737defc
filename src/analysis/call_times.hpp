#pragma once

#include <vector>

#include "analysis/selection.hpp"

namespace kprof::analysis {

/// The timed calls of one function. Times are in nanoseconds.
struct CallTimes {
    FunctionId function = 0;
    /// The quickest first.
    std::vector<const Sample*> samples;
    Amount all;
    /// With the time of a recursion once.
    double total = 0;
    double unpaired = 0;

    void add(const CallTimes& other);
    [[nodiscard]] std::optional<double> mean() const {
        return all.samples > 0 ? std::optional(all.weight / all.samples) : std::nullopt;
    }
    /// False where the input has only sums of calls.
    [[nodiscard]] bool has_each_call() const {
        return !samples.empty() && all.samples == static_cast<double>(samples.size());
    }
    /// The duration of the quickest call that at least so many percent of them don't exceed.
    [[nodiscard]] std::optional<double> percentile(size_t percent) const;
};

/// Of the selection's timed calls, the largest total first.
std::vector<CallTimes> call_times(const Selection& selection);

/// For a selection of timed calls: whether some lie inside others.
bool has_nested_calls(const Selection& selection);

}  // namespace kprof::analysis
