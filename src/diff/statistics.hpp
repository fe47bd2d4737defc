#pragma once

#include <optional>
#include <span>
#include <vector>

namespace kprof::diff {

double mean(std::span<const double> values);
/// 0 for fewer than two values.
double variance(std::span<const double> values);
double median(std::vector<double> values);
/// Of values with weights: the mean of the middle half, which resists outliers as a median does but is less noisy.
double interquartile_mean(std::vector<std::pair<double, double>> weighted);

/// New minus old, with an uncertainty that follows Student's t.
struct Difference {
    double value = 0;
    double error = 0;
    double freedom = 1;

    /// The chance of at least this much growth where there is none.
    [[nodiscard]] double p_growth() const;
    [[nodiscard]] double p_shrinkage() const { return Difference{-value, error, freedom}.p_growth(); }
    /// The growth that has a one-sided chance of `p`.
    [[nodiscard]] double margin(double p) const;
};

/// Welch's test or, if the values come in pairs and that is sharper, the paired one. Nothing without two on each side.
std::optional<Difference> compare_means(std::span<const double> before, std::span<const double> after, bool paired);

/// Holm's correction for testing all of these at once.
std::vector<double> holm(const std::vector<double>& p_values);

}  // namespace kprof::diff
