#include "diff/figures.hpp"

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"

namespace kprof::diff {
namespace {

constexpr double figure_level = 0.003;
constexpr double usual_elapsed_threshold = 5;
constexpr double usual_memory_threshold = 10;

/// Nothing unless every run has the value.
std::optional<Series> values_of(const Sides<Side>& sides, const std::function<std::optional<u64>(const Run&)>& read) {
    Series values;
    for (size_t side = 0; side < 2; ++side) {
        for (const Run* run : sides[side].runs) {
            const std::optional<u64> value = read(*run);
            if (value.value_or(0) == 0) return std::nullopt;
            values[side].push_back(static_cast<double>(*value));
        }
        if (values[side].empty()) return std::nullopt;
    }
    return values;
}

/// Only the recording of a whole command has its CPU time, and lasts as long as it.
std::optional<Series> elapsed_times(const Sides<Side>& sides) {
    return values_of(sides, [](const Run& run) { return run.cpu_time() ? std::optional(run.duration) : std::nullopt; });
}

Series logarithms(Series values) {
    for (std::vector<double>& side : values) {
        for (double& value : side) value = std::log(value);
    }
    return values;
}

/// Runs that agree exactly, as peaks of memory often do, prove no more than the figure's precision allows.
std::optional<Difference> change_in_logarithm(const Series& values, const FigureRule& rule) {
    const Series logs = logarithms(values);
    const std::optional<Difference> found = compare_means(logs[0], logs[1], rule.paired);
    if (!found) return std::nullopt;
    const auto error_of = [&](const std::vector<double>& side) {
        return rule.least_deviation / mean(side) / std::sqrt(side.size());
    };
    return found->at_least(std::hypot(error_of(values[0]), error_of(values[1])));
}

/// `limit` is in the logarithm, as `best` is.
Doubt doubt_of(const std::optional<Difference>& best, bool has_grown, double limit) {
    if (best ? best->value > limit : has_grown) return Doubt::strong;
    return best && best->value + best->margin(0.05) < 2 * limit ? Doubt::none : Doubt::slight;
}

}  // namespace

Figure judge_figure(const Series& values, const FigureRule& rule, const std::optional<Difference>& second_estimate) {
    const std::optional<Difference> plain = change_in_logarithm(values, rule);
    const double level = figure_level * rule.allowance / (second_estimate ? 2 : 1);
    Figure figure{change_of_ratio(values, plain, level, rule.threshold), Verdict::unchanged, rule.threshold};

    const bool grew = figure.change.after > figure.change.before;
    const auto [low, high] = std::minmax(figure.change.before, figure.change.after);
    const double least = 1 + rule.threshold / 100;
    const bool counts = high > low * least && high - low >= rule.least_growth;
    const auto p_of = [grew](const Difference& change) { return grew ? change.p_growth() : change.p_shrinkage(); };
    double p = plain ? p_of(*plain) : 1;
    if (second_estimate && std::abs(second_estimate->value) > std::log(least)) p = std::min(p, p_of(*second_estimate));
    const std::vector<double>& higher = values[grew ? 1 : 0];
    const std::vector<double>& lower = values[grew ? 0 : 1];
    const bool lie_apart =
        *std::min_element(higher.begin(), higher.end()) >
        *std::max_element(lower.begin(), lower.end()) * (1 + std::max(rule.threshold, rule.plain_gap) / 100) +
            5 * rule.least_growth;

    if (counts && (p < level || lie_apart)) {
        figure.verdict = grew ? Verdict::regression : Verdict::improvement;
        return figure;
    }
    if (counts && grew && (!plain || leans_to_regression(p, high / low))) figure.verdict = Verdict::inconclusive;
    const double limit = std::log(std::max(least, 1 + rule.least_growth / figure.change.before));
    // The plain mean of noisy runs can fall short of what the second estimate is sure of.
    if (second_estimate && second_estimate->value > limit && second_estimate->p_growth() < level)
        figure.verdict = Verdict::inconclusive;
    const bool second_is_sharper = plain && second_estimate && second_estimate->error < plain->error;
    figure.doubt = doubt_of(second_is_sharper ? second_estimate : plain, counts && grew, limit);
    return figure;
}

std::optional<Figure> compare_elapsed(const Sides<Side>& sides, const ComparisonOptions& options, double allowance,
                                      const std::optional<Difference>& cpu_change) {
    const std::optional<Series> elapsed = elapsed_times(sides);
    if (!elapsed) return std::nullopt;
    FigureRule rule{.threshold = options.elapsed_threshold.value_or(usual_elapsed_threshold),
                    .plain_gap = wide_limits.total_threshold,
                    .least_growth = millisecond,
                    .least_deviation = 200 * microsecond,
                    .allowance = allowance,
                    .paired = are_paired(sides)};

    // A slow spell stretches a run's elapsed and CPU time alike, so their ratio is steadier than either.
    std::optional<Difference> by_ratio;
    if (auto ratios = cpu_change ? values_of(sides, &Run::cpu_time) : std::nullopt) {
        for (size_t side = 0; side < 2; ++side) {
            for (size_t run = 0; run < (*ratios)[side].size(); ++run)
                (*ratios)[side][run] = std::log((*elapsed)[side][run] / (*ratios)[side][run]);
        }
        if (const auto change = compare_means((*ratios)[0], (*ratios)[1], rule.paired))
            by_ratio = *change + *cpu_change;
    }
    const Figure keen = judge_figure(*elapsed, rule, by_ratio);
    if (options.elapsed_threshold || are_interleaved(sides)) return keen;
    rule.threshold = wide_limits.total_threshold;
    Figure wide = judge_figure(*elapsed, rule);
    if (wide.verdict == Verdict::unchanged && keen.verdict == Verdict::regression) wide.verdict = Verdict::inconclusive;
    return wide;
}

std::optional<Figure> compare_memory(const Sides<Side>& sides, const ComparisonOptions& options, double allowance) {
    const std::optional<Series> peaks = values_of(sides, &Run::peak_memory);
    if (!peaks) return std::nullopt;
    // The kernel counts pages in batches, and maps those of files sixteen at a time.
    Figure figure = judge_figure(*peaks, {.threshold = options.memory_threshold.value_or(usual_memory_threshold),
                                          .plain_gap = 25,
                                          .least_growth = 256 << 10,
                                          .least_deviation = 100 << 10,
                                          .allowance = allowance,
                                          .paired = are_paired(sides)});
    for (size_t side = 0; side < 2; ++side)
        figure.is_bound[side] =
            std::any_of(sides[side].runs.begin(), sides[side].runs.end(), std::mem_fn(&Run::peak_is_bound));
    return figure;
}

Sides<double> busy_cpus(const Sides<Side>& sides) {
    Sides<double> busy{};
    for (size_t side = 0; side < 2; ++side) {
        double elapsed = 0;
        for (const Run* run : sides[side].runs) {
            busy[side] += static_cast<double>(run->cpu_time().value_or(0));
            elapsed += static_cast<double>(run->duration);
        }
        busy[side] /= elapsed;
    }
    return busy;
}

}  // namespace kprof::diff
