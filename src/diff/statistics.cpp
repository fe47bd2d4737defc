#include "diff/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <numeric>

namespace kprof::diff {
namespace {

std::vector<double> steps_between(std::span<const double> before, std::span<const double> after) {
    std::vector<double> steps(before.size());
    std::transform(after.begin(), after.end(), before.begin(), steps.begin(), std::minus());
    return steps;
}

}  // namespace

double mean(std::span<const double> values) {
    return values.empty() ? 0 : std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance(std::span<const double> values) {
    const double centre = mean(values);
    double squares = 0;
    for (const double value : values) squares += (value - centre) * (value - centre);
    return values.size() < 2 ? 0 : squares / static_cast<double>(values.size() - 1);
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values.empty() ? 0 : (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double interquartile_mean(std::vector<std::pair<double, double>> weighted) {
    std::sort(weighted.begin(), weighted.end());
    double total = 0;
    for (const auto& [value, weight] : weighted) total += weight;
    double below = 0;
    double sum = 0;
    for (const auto& [value, weight] : weighted) {
        sum += value *
               (std::clamp(below + weight, total / 4, 3 * total / 4) - std::clamp(below, total / 4, 3 * total / 4));
        below += weight;
    }
    return sum / (total / 2);
}

double Difference::p_growth() const {
    if (!std::isfinite(value / error)) return value > 0 ? 0 : 1;
    return cdf(complement(boost::math::students_t(freedom), value / error));
}

double Difference::margin(double p) const { return error * quantile(complement(boost::math::students_t(freedom), p)); }

Difference Difference::at_least(double least_error) const {
    return error < least_error ? Difference{value, least_error, freedom + prior_freedom} : *this;
}

Difference Difference::operator+(const Difference& other) const {
    return {value + other.value, std::hypot(error, other.error), std::min(freedom, other.freedom)};
}

Difference compare_pairs(std::span<const double> before, std::span<const double> after) {
    const std::vector<double> steps = steps_between(before, after);
    const auto n = static_cast<double>(steps.size());
    return {mean(steps), std::sqrt(variance(steps) / n), n - 1};
}

Difference compare_pairs_robustly(std::span<const double> before, std::span<const double> after) {
    constexpr size_t fewest_pairs = 6;
    // That many standard deviations, if the steps are normal.
    constexpr double reach_in_median_deviations = 2.25 * 1.4826;
    std::vector<double> steps = steps_between(before, after);
    const double centre = median(steps);
    std::vector<double> deviations;
    deviations.reserve(steps.size());
    for (const double step : steps) deviations.push_back(std::abs(step - centre));
    const double reach = reach_in_median_deviations * median(deviations);
    if (steps.size() < fewest_pairs || reach == 0) return compare_pairs(before, after);

    for (double& step : steps) step = std::clamp(step, centre - reach, centre + reach);
    const auto n = static_cast<double>(steps.size());
    const auto within = static_cast<double>(
        std::count_if(deviations.begin(), deviations.end(), [reach](double deviation) { return deviation <= reach; }));
    return {mean(steps), std::sqrt(variance(steps) / n) * n / within, within - 1};
}

std::optional<Difference> compare_means(std::span<const double> before, std::span<const double> after, bool paired) {
    if (before.size() < 2 || after.size() < 2) return std::nullopt;
    const auto n = static_cast<double>(before.size());
    const auto m = static_cast<double>(after.size());
    const double a = variance(before) / n;
    const double b = variance(after) / m;
    const double spread = a * a / (n - 1) + b * b / (m - 1);
    const Difference welch{mean(after) - mean(before), std::sqrt(a + b),
                           spread > 0 ? (a + b) * (a + b) / spread : n + m - 2};
    if (!paired) return welch;
    const Difference pairs = compare_pairs(before, after);
    constexpr double typical_level = 0.005;
    return pairs.margin(typical_level) < welch.margin(typical_level) ? pairs : welch;
}

std::vector<double> holm(const std::vector<double>& p_values) {
    std::vector<size_t> order(p_values.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return p_values[a] < p_values[b]; });
    std::vector<double> corrected(p_values.size());
    double highest = 0;
    for (size_t rank = 0; rank < order.size(); ++rank) {
        corrected[order[rank]] = highest =
            std::max(highest, p_values[order[rank]] * static_cast<double>(order.size() - rank));
    }
    return corrected;
}

}  // namespace kprof::diff
