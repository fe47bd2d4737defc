#include "diff/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace kprof::diff {
namespace {

// The chances of a false alarm that the tests may take. They sum to less than 5%.
constexpr double function_level = 0.03;
constexpr double second_opinion_level = 0.004;
constexpr double total_level = 0.004;
// Runs together need fewer tests. With those of the runs alone that go with them, these sum to about 2%.
constexpr double function_level_together = 0.004;
constexpr double total_level_together = 0.015;
/// Evidence that is too weak for a verdict but too strong to pass over.
constexpr double leaning_level = 0.02;
/// Growth this large isn't called unchanged even on weaker evidence.
constexpr double worrying_growth = 1.2;
constexpr double worrying_level = 0.15;
/// The chance of stopping too soon, for growth that more runs would have shown.
constexpr double ruling_out_level = 0.025;

constexpr double least_samples_for_speed = 10;
constexpr double most_samples_for_speed = 150;
constexpr size_t least_functions_for_speed = 5;
/// Variance over mean, in samples: the least that is believed, and what is assumed of a single run.
constexpr double least_dispersion = 0.5;
constexpr double assumed_dispersion = 2;
constexpr double assumed_freedom = 20;
constexpr double outlying_dispersion = 2.5;

double runs_of(const std::vector<double>& side) { return static_cast<double>(side.size()); }

/// `sign` is 1 for growth and -1 for shrinkage.
double p_of_change(const Difference& difference, double sign) {
    return sign > 0 ? difference.p_growth() : difference.p_shrinkage();
}

Series transformed(Series series, const auto& function) {
    for (size_t side = 0; side < 2; ++side) {
        for (size_t run = 0; run < series[side].size(); ++run)
            series[side][run] = function(series[side][run], side, run);
    }
    return series;
}

void correct_for_multiplicity(const auto& tests) {
    std::vector<double> p_values;
    p_values.reserve(tests.size());
    for (const auto* test : tests)
        p_values.push_back(std::min(test->difference.p_growth(), test->difference.p_shrinkage()));
    const std::vector<double> corrected = holm(p_values);
    for (size_t i = 0; i < tests.size(); ++i) tests[i]->correction = p_values[i] > 0 ? corrected[i] / p_values[i] : 1;
}

/// A few runs estimate a dispersion poorly, so it is drawn towards the typical one. Returns it with its freedom.
std::pair<double, double> moderate(double dispersion, double freedom, double typical) {
    // A function that is far noisier than the others, as memory-bound ones are, can borrow nothing from them.
    const double borrowed = dispersion > outlying_dispersion * typical ? 0 : prior_freedom;
    return {std::max(least_dispersion, (borrowed * typical + freedom * dispersion) / (borrowed + freedom)),
            freedom + borrowed};
}

}  // namespace

Change plain_change(const Series& values) {
    Change change{mean(values[0]), mean(values[1])};
    if (change.before > 0) change.percent = 100 * (change.after / change.before - 1);
    return change;
}

Change change_of_ratio(const Series& values, const std::optional<Difference>& log_change, double level,
                       double threshold) {
    Change change = plain_change(values);
    if (!log_change || !change.percent) return change;
    const double ratio = change.after / change.before;
    const auto widened = [&](double p) { return std::exp(log_change->margin(p)); };
    // Two runs a side can give bounds that are too wide to mean anything.
    constexpr double widest = 100;
    if (widened(0.025) < widest)
        change.interval = {100 * (ratio / widened(0.025) - 1), 100 * (ratio * widened(0.025) - 1)};
    if (widened(level) < widest) change.detectable = std::max(threshold, 100 * (widened(level) - 1));
    return change;
}

bool leans_to_regression(double p, double ratio) {
    return p < leaning_level || (ratio > worrying_growth && p < worrying_level);
}

std::string format_ratio(double ratio) {
    if (ratio >= 10) return "×" + format_count(std::round(ratio));
    return fmt::format("{:+.{}f}%", 100 * (ratio - 1), ratio >= 2 ? 0 : 1);
}

std::string_view name_of(Verdict verdict) {
    constexpr std::array<std::string_view, 5> names{"regression", "inconclusive", "moved", "improvement", "unchanged"};
    return names[static_cast<size_t>(verdict)];
}

Gate::Gate(const Observations& observations, const Limits& limits)
    : observations_(observations),
      limits_(limits),
      function_level_(observations.allowance * (observations.together ? function_level_together : function_level)),
      second_opinion_level_(observations.allowance * second_opinion_level),
      total_level_(observations.allowance * (observations.together ? total_level_together : total_level)),
      functions_(observations.functions.size()) {
    for (const Series& costs : observations.functions) whole_ += mean(costs[0]);
    if (!observations.together) estimate_speeds();
    test_functions();
}

void Gate::estimate_speeds() {
    std::vector<Series> deviations;
    std::vector<double> weights;
    for (size_t function = 0; function < functions_.size(); ++function) {
        const Series& costs = observations_.functions[function];
        const auto is_hot = [&](size_t side) {
            return *std::min_element(costs[side].begin(), costs[side].end()) >=
                   least_samples_for_speed * observations_.period[side];
        };
        if (observations_.ignored[function] || !is_hot(0) || !is_hot(1)) continue;
        const Series logs = transformed(costs, [](double cost, size_t, size_t) { return std::log(cost); });
        const double centre = (mean(logs[0]) + mean(logs[1])) / 2;
        deviations.push_back(transformed(logs, [centre](double log, size_t, size_t) { return log - centre; }));
        // More samples are better evidence, up to where other noise takes over and no one function may dominate.
        weights.push_back(std::min(std::exp(centre) / observations_.period[0], most_samples_for_speed));
    }
    if (deviations.size() < least_functions_for_speed) return;
    speeds_ = transformed(deviations.front(), [&](double, size_t side, size_t run) {
        std::vector<std::pair<double, double>> values;
        values.reserve(deviations.size());
        for (size_t i = 0; i < deviations.size(); ++i) values.emplace_back(deviations[i][side][run], weights[i]);
        return std::exp(interquartile_mean(values));
    });
    speed_shift_ = log_difference(speeds_);
}

std::optional<Difference> Gate::log_difference(const Series& costs) const {
    const double floor = std::max(mean(costs[0]), mean(costs[1])) * 1e-6;
    if (floor <= 0) return std::nullopt;
    const Series logs =
        transformed(costs, [floor](double cost, size_t, size_t) { return std::log(std::max(cost, floor)); });
    return observations_.together ? compare_pairs_robustly(logs[0], logs[1])
                                  : compare_means(logs[0], logs[1], observations_.paired);
}

/// Of the difference of the means, if samples were independent.
double Gate::counting_variance(const Series& costs) const {
    const double pooled = (mean(costs[0]) + mean(costs[1])) / 2;
    return pooled * (observations_.period[0] / runs_of(costs[0]) + observations_.period[1] / runs_of(costs[1]));
}

void Gate::test_functions() {
    std::vector<size_t> kept;
    std::vector<Test*> tests;
    for (size_t function = 0; function < functions_.size(); ++function) {
        const Series& costs = observations_.functions[function];
        const double larger = std::max(mean(costs[0]), mean(costs[1]));
        if (larger <= 0 || larger < whole_ * std::min(limits_.min_share, Limits().min_share) / 100) continue;
        const Difference single{mean(costs[1]) - mean(costs[0]),
                                std::sqrt(assumed_dispersion * counting_variance(costs)), assumed_freedom};
        const Difference raw = compare_means(costs[0], costs[1], observations_.paired)
                                   .value_or(single)
                                   .at_least(std::sqrt(least_dispersion * counting_variance(costs)));
        tests.push_back(&functions_[function].emplace(Function{{raw, mean(costs[0])}}).raw);
        kept.push_back(function);
    }
    if (observations_.together) test_pairs(kept);
    correct_for_multiplicity(tests);
    if (speed_shift_) test_adjusted(kept);
}

void Gate::test_pairs(const std::vector<size_t>& kept) {
    std::vector<double> dispersions;
    for (const size_t function : kept) {
        const Series& costs = observations_.functions[function];
        const Difference& steps = functions_[function]->raw.difference = compare_pairs(costs[0], costs[1]);
        dispersions.push_back(steps.error * steps.error / counting_variance(costs));
    }
    const double typical = std::max(least_dispersion, median(dispersions));
    for (size_t i = 0; i < kept.size(); ++i) {
        Difference& steps = functions_[kept[i]]->raw.difference;
        const auto [dispersion, freedom] = moderate(dispersions[i], steps.freedom, typical);
        steps = {steps.value, std::sqrt(dispersion * counting_variance(observations_.functions[kept[i]])), freedom};
    }
}

void Gate::test_adjusted(const std::vector<size_t>& kept) {
    std::vector<Series> adjusted;
    std::vector<double> dispersions;
    for (const size_t function : kept) {
        const Series& costs = adjusted.emplace_back(
            transformed(observations_.functions[function],
                        [this](double cost, size_t side, size_t run) { return cost / speeds_[side][run]; }));
        dispersions.push_back((variance(costs[0]) + variance(costs[1])) /
                              (mean(costs[0]) * observations_.period[0] + mean(costs[1]) * observations_.period[1]));
    }
    const double typical = std::max(1.0, median(dispersions));
    const double freedom = runs_of(speeds_[0]) + runs_of(speeds_[1]) - 2;
    std::vector<Test*> tests;
    for (size_t i = 0; i < kept.size(); ++i) {
        const auto [dispersion, all_freedom] = moderate(dispersions[i], freedom, typical);
        const Difference difference{mean(adjusted[i][1]) - mean(adjusted[i][0]),
                                    std::sqrt(dispersion * counting_variance(adjusted[i])), all_freedom};
        tests.push_back(&functions_[kept[i]]->adjusted.emplace(Test{difference, mean(adjusted[i][0])}));
    }
    correct_for_multiplicity(tests);
}

bool Gate::passes(const Test& test, double level, double sign) const {
    const Difference change{sign * test.difference.value, test.difference.error, test.difference.freedom};
    // Measured from the smaller cost, so that swapping the sides swaps the verdicts.
    const double base = sign > 0 ? test.base : test.base + test.difference.value;
    return change.value >= base * limits_.threshold / 100 && change.value >= whole_ * limits_.min_share / 100 &&
           change.p_growth() * test.correction < level;
}

bool Gate::may_adjust(const Function& function, double sign) const {
    const auto& [raw, adjusted] = function;
    if (!adjusted) return false;
    // Where most functions moved the other way, one that stood still would seem to have changed, so then at least half
    // of the change must be its own.
    const bool others_moved_away = speed_shift_ && p_of_change(*speed_shift_, -sign) < leaning_level;
    if (others_moved_away && sign * raw.difference.value < sign * adjusted->difference.value / 2) return false;
    // Part of the change must show without adjusting, too.
    const double least = raw.base * std::max(limits_.threshold / 2, limits_.threshold - 10) / 100;
    return sign * raw.difference.value >= (sign > 0 ? least : std::min(least, raw.base / 2));
}

Verdict Gate::judge(size_t function) const {
    if (!functions_[function]) return Verdict::unchanged;
    const Function& tests = *functions_[function];
    const double sign = tests.raw.difference.value > 0 ? 1 : -1;
    const double raw_level = tests.adjusted ? second_opinion_level_ : function_level_;
    const bool changed = passes(tests.raw, raw_level, sign) ||
                         (may_adjust(tests, sign) && passes(*tests.adjusted, function_level_, sign));
    return !changed ? Verdict::unchanged : sign > 0 ? Verdict::regression : Verdict::improvement;
}

bool Gate::is_new_gone_or_doubled(size_t function) const {
    const Series& costs = observations_.functions[function];
    const double before = mean(costs[0]);
    const double after = mean(costs[1]);
    return (after == 0 || after >= 2 * before) && std::abs(after - before) >= 3 * std::sqrt(counting_variance(costs));
}

Series Gate::total_that_counts() const {
    return transformed(observations_.total, [this](double total, size_t side, size_t run) {
        double all = 0;
        double ignored = 0;
        for (size_t function = 0; function < functions_.size(); ++function) {
            all += observations_.functions[function][side][run];
            ignored += observations_.ignored[function] ? observations_.functions[function][side][run] : 0;
        }
        return all > 0 ? total * (1 - ignored / all) : total;
    });
}

Difference Gate::log_difference_from_counting(const Series& total) const {
    const Series steady{std::vector(total[0].size(), whole_), std::vector(total[1].size(), whole_)};
    const double error = whole_ > 0 ? std::sqrt(assumed_dispersion * counting_variance(steady)) / whole_ : 0;
    return {std::log(std::max(mean(total[1]), 1e-9) / std::max(mean(total[0]), 1e-9)), error, assumed_freedom};
}

/// The typical function is steadier than the sum, which one noisy function can dominate.
bool Gate::typical_function_changed(double sign) const {
    return speed_shift_ && p_of_change(*speed_shift_, sign) < total_level_ &&
           std::abs(speed_shift_->value) > std::log(1 + limits_.total_threshold / 100);
}

/// Two or three runs can't reach any level, however far apart the sides are.
bool Gate::sides_lie_apart(const Series& total, double sign) const {
    const std::vector<double>& slower = total[sign > 0 ? 1 : 0];
    const std::vector<double>& faster = total[sign > 0 ? 0 : 1];
    const double gap = 1 + std::max(limits_.total_threshold, wide_limits.total_threshold) / 100;
    const bool beyond_counting_noise = p_of_change(log_difference_from_counting(total), sign) < total_level_;
    const double best_of_slower = *std::min_element(slower.begin(), slower.end());
    const double worst_of_faster = *std::max_element(faster.begin(), faster.end());
    return beyond_counting_noise && best_of_slower > worst_of_faster * gap;
}

Verdict Gate::judge_total() const {
    const Series total = total_that_counts();
    const double before = mean(total[0]);
    const double after = mean(total[1]);
    const double least = 1 + limits_.total_threshold / 100;
    const bool grew = after > before * least;
    if (!grew && before <= after * least) return Verdict::unchanged;

    const double sign = grew ? 1 : -1;
    const double p = p_of_change(log_difference(total).value_or(log_difference_from_counting(total)), sign);
    if (p < total_level_ || typical_function_changed(sign) || sides_lie_apart(total, sign))
        return grew ? Verdict::regression : Verdict::improvement;
    const bool leans = leans_to_regression(p, after / before) || p < 3 * total_level_;
    return grew && leans ? Verdict::inconclusive : Verdict::unchanged;
}

bool Gate::rules_out_regression(size_t function) const {
    if (!functions_[function]) return true;
    const Test test = functions_[function]->adjusted.value_or(functions_[function]->raw);
    const double limit = std::max(test.base * limits_.threshold, whole_ * limits_.min_share) / 100;
    return test.difference.value < limit &&
           test.difference.value + test.difference.margin(ruling_out_level) < 2 * limit;
}

bool Gate::rules_out_total_regression() const {
    const std::optional<Difference> total = log_change();
    return total && total->value + total->margin(ruling_out_level) < std::log1p(limits_.total_threshold / 100);
}

Change Gate::change(size_t function) const {
    const Series& costs = observations_.functions[function];
    Change change = plain_change(costs);
    if (!change.percent || !functions_[function] || costs[0].size() < 2 || costs[1].size() < 2) return change;
    const auto& [raw, adjusted] = *functions_[function];
    const bool machine_was_steady =
        speed_shift_ && std::min(speed_shift_->p_growth(), speed_shift_->p_shrinkage()) >= leaning_level;
    const Test& test = adjusted && machine_was_steady ? *adjusted : raw;
    const auto percent = [&test](double cost) { return 100 * cost / test.base; };
    const double margin = test.difference.margin(0.025);
    change.interval = {std::max(-100.0, std::min(*change.percent, percent(test.difference.value - margin))),
                       std::max(*change.percent, percent(test.difference.value + margin))};
    const auto tested =
        std::count_if(functions_.begin(), functions_.end(), [](const auto& entry) { return entry.has_value(); });
    change.detectable = std::max({limits_.threshold, percent(whole_ * limits_.min_share / 100),
                                  percent(test.difference.margin(function_level_ / static_cast<double>(tested)))});
    return change;
}

Change Gate::judged_change() const { return plain_change(total_that_counts()); }

Change Gate::total_change() const {
    const std::optional<Difference> difference = log_difference(observations_.total);
    Change change = change_of_ratio(observations_.total, difference, total_level_, limits_.total_threshold);
    if (!observations_.together || !change.interval) return change;
    // The robust estimate need not be the plain one.
    const auto bound = [&](double sign) {
        return 100 * std::expm1(difference->value + sign * difference->margin(0.025));
    };
    change.interval = {std::min(*change.percent, bound(-1)), std::max(*change.percent, bound(1))};
    return change;
}

}  // namespace kprof::diff
