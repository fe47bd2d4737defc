#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "diff/statistics.hpp"

namespace kprof::diff {

enum class Verdict { regression, inconclusive, moved, improvement, unchanged };
std::string_view name_of(Verdict verdict);

/// Something of the old side, and the same of the new.
template <typename Value>
using Sides = std::array<Value, 2>;
/// A cost in each run.
using Series = Sides<std::vector<double>>;

struct Observations {
    std::vector<Series> functions;
    /// Functions that have no say.
    std::vector<bool> ignored;
    Series total;
    /// What counting adds to a cost's variance, over that cost.
    Sides<double> period{1, 1};
    /// The nth run of one side was the neighbour in time of the nth of the other.
    bool paired = false;
    /// The two also ran at once on one CPU, so that they met the same machine. There are at least two such pairs.
    bool together = false;
    /// The part of the usual chance of a false alarm that the tests may take.
    double allowance = 1;
};

/// In percent.
struct Limits {
    double threshold = 5;
    double min_share = 0.5;
    double total_threshold = 3;

    bool operator==(const Limits&) const = default;
};
/// For runs from different times, between which the machine drifts.
constexpr Limits wide_limits{100, 5, 50};

/// In percent of the old cost; nothing where that is 0 or the runs can't tell.
struct Change {
    double before = 0;
    double after = 0;
    std::optional<double> percent;
    std::optional<std::pair<double, double>> interval;
    std::optional<double> detectable;
};

Change plain_change(const Series& values);
/// With the interval that the change in the logarithm gives, and what a test of that at `level` could have seen.
Change change_of_ratio(const Series& values, const std::optional<Difference>& log_change, double level,
                       double threshold);
/// Whether growth by this ratio, and with this chance, is too much to pass over though too little for a verdict.
bool leans_to_regression(double p, double ratio);
/// "+12.3%" or, where a percentage would be hard to read, "×15".
std::string format_ratio(double ratio);

/// The statistical rule of `kprof diff`. docs/diff.md gives its reasons.
class Gate {
public:
    Gate(const Observations& observations, const Limits& limits);

    /// Only regression, improvement or unchanged.
    [[nodiscard]] Verdict judge(size_t function) const;
    /// Inconclusive where it leans towards a regression.
    [[nodiscard]] Verdict judge_total() const;

    /// Whatever its size. A function with a few samples may have none on the other side by mere chance.
    [[nodiscard]] bool is_new_gone_or_doubled(size_t function) const;
    [[nodiscard]] Change change(size_t function) const;
    [[nodiscard]] Change total_change() const;
    /// Without the ignored functions.
    [[nodiscard]] Change judged_change() const;
    [[nodiscard]] std::optional<Difference> log_change() const { return log_difference(total_that_counts()); }
    /// Whether it seems to be within its limits, and surely is within twice those.
    [[nodiscard]] bool rules_out_regression(size_t function) const;
    /// Whether the total surely is within its limit.
    [[nodiscard]] bool rules_out_total_regression() const;

private:
    /// One way of testing a function, and by how much Holm's correction multiplies its p-values.
    struct Test {
        Difference difference;
        double base = 0;
        double correction = 1;
    };
    struct Function {
        Test raw;
        std::optional<Test> adjusted;
    };

    void estimate_speeds();
    void test_functions();
    void test_pairs(const std::vector<size_t>& kept);
    void test_adjusted(const std::vector<size_t>& kept);
    [[nodiscard]] double counting_variance(const Series& costs) const;
    [[nodiscard]] bool passes(const Test& test, double level, double sign) const;
    [[nodiscard]] std::optional<Difference> log_difference(const Series& costs) const;
    [[nodiscard]] Difference log_difference_from_counting(const Series& total) const;
    /// Whether the test that allows for the machine's speed may decide.
    [[nodiscard]] bool may_adjust(const Function& function, double sign) const;
    [[nodiscard]] bool typical_function_changed(double sign) const;
    [[nodiscard]] bool sides_lie_apart(const Series& total, double sign) const;
    [[nodiscard]] Series total_that_counts() const;

    const Observations& observations_;
    Limits limits_;
    /// The chances of a false alarm that the tests may take.
    double function_level_;
    double second_opinion_level_;
    double total_level_;
    /// The mean of the old runs' summed rows.
    double whole_ = 0;
    /// How slow the machine was in each run. Empty if too few functions are hot enough to tell.
    Series speeds_;
    std::optional<Difference> speed_shift_;
    /// Nothing for a function that is too small to matter.
    std::vector<std::optional<Function>> functions_;
};

}  // namespace kprof::diff
