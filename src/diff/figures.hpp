#pragma once

#include <optional>

#include "diff/options.hpp"
#include "diff/side.hpp"

namespace kprof::diff {

/// How much more runs could still tell.
enum class Doubt { none, slight, strong };

/// Something that is measured once in each run, and not sampled.
struct Figure {
    Change change;
    Verdict verdict = Verdict::unchanged;
    /// In percent.
    double threshold = 0;
    /// Of whether it regressed: strong where it seems to have, and slight where the runs couldn't yet tell.
    Doubt doubt = Doubt::none;
    /// The true figure of that side may be lower.
    Sides<bool> is_bound{};
};

struct FigureRule {
    /// In percent: the least growth that counts, and the gap between all runs of the two sides that needs no test.
    double threshold = 0;
    double plain_gap = 0;
    /// In the figure's unit: the least growth that counts, and the least deviation between runs that is believed.
    double least_growth = 0;
    double least_deviation = 0;
    double allowance = 1;
    bool paired = false;
};

/// `second_estimate` is of the change in the logarithm, by other means.
Figure judge_figure(const Series& values, const FigureRule& rule,
                    const std::optional<Difference>& second_estimate = std::nullopt);

/// Of runs alone; nothing where they don't tell. `cpu_change` is that of the logarithm of CPU time, where other runs
/// have measured it.
std::optional<Figure> compare_elapsed(const Sides<Side>& sides, const ComparisonOptions& options, double allowance,
                                      const std::optional<Difference>& cpu_change);
std::optional<Figure> compare_memory(const Sides<Side>& sides, const ComparisonOptions& options, double allowance);

/// How many CPUs each side kept busy on average. The runs must have an elapsed time.
Sides<double> busy_cpus(const Sides<Side>& sides);

}  // namespace kprof::diff
