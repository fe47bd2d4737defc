#include "diff/calls.hpp"

#include <map>

#include "analysis/call_times.hpp"

namespace kprof::diff {

std::vector<ComparedCalls> compare_calls(const Sides<const Selection*>& sides, const Matching& matching) {
    if (!sides[0]->profile().times_calls() || !sides[1]->profile().times_calls()) return {};
    std::map<u32, Sides<analysis::CallTimes>> matched;
    for (size_t side = 0; side < 2; ++side) {
        // Clones of a function have one position.
        for (const analysis::CallTimes& times : analysis::call_times(*sides[side]))
            matched[matching.positions[side][times.function]][side].add(times);
    }
    std::vector<ComparedCalls> compared;
    for (const auto& [function, both] : matched) {
        ComparedCalls& calls = compared.emplace_back(ComparedCalls{function});
        for (size_t side = 0; side < 2; ++side) {
            const analysis::CallTimes& times = both[side];
            const auto runs = static_cast<double>(std::max<size_t>(sides[side]->profile().runs.size(), 1));
            calls.sides[side] = {
                times.all.samples / runs, times.unpaired / runs, times.total / runs,   times.mean(),
                times.percentile(50),     times.percentile(90),  times.percentile(99), times.percentile(100)};
        }
    }
    const auto change = [](const ComparedCalls& calls) {
        return std::abs(calls.sides[1].total - calls.sides[0].total);
    };
    std::stable_sort(compared.begin(), compared.end(),
                     [&](const auto& a, const auto& b) { return change(a) > change(b); });
    return compared;
}

}  // namespace kprof::diff
