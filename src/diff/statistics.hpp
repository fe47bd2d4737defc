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
    [[nodiscard]] double p_shrinkage() const { return (-*this).p_growth(); }
    /// The growth that has a one-sided chance of `p`.
    [[nodiscard]] double margin(double p) const;
    /// With an error of at least this. Knowing that much beforehand is worth a few degrees of freedom.
    [[nodiscard]] Difference at_least(double least_error) const;

    Difference operator-() const { return {-value, error, freedom}; }
    /// Of two that are independent. It has the lesser freedom, since one from two or three runs can seem precise by
    /// luck.
    Difference operator+(const Difference& other) const;
};

/// How many degrees of freedom the knowledge of a usual variance is worth.
constexpr double prior_freedom = 6;

/// The paired test, for at least two pairs.
Difference compare_pairs(std::span<const double> before, std::span<const double> after);
/// The same after Huber: a pair that lies far from the rest counts as if it lay less far.
Difference compare_pairs_robustly(std::span<const double> before, std::span<const double> after);

/// Welch's test or, if the values come in pairs and that is sharper, the paired one. Nothing without two on each side.
std::optional<Difference> compare_means(std::span<const double> before, std::span<const double> after, bool paired);

/// Holm's correction for testing all of these at once.
std::vector<double> holm(const std::vector<double>& p_values);

}  // namespace kprof::diff
