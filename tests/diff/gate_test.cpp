#include "diff/gate.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"

namespace kprof::diff {
namespace {

using Counts = std::vector<double>;
using Draw = std::function<Counts(size_t side)>;
constexpr int comparisons = 400;
constexpr size_t runs = 5;

struct Rates {
    double alarms = 0;
    /// For each function, how often it was the one blamed first.
    std::map<size_t, double> blamed;
};

Rates measure(
    const Draw& draw, const std::function<void()>& before_each = [] {}) {
    Rates rates;
    for (int i = 0; i < comparisons; ++i) {
        before_each();
        Observations observations;
        for (size_t run = 0; run < 2 * runs; ++run) {
            const Counts counts = draw(run % 2);
            observations.functions.resize(counts.size());
            observations.ignored.resize(counts.size());
            observations.total[run % 2].push_back(0);
            for (size_t function = 0; function < counts.size(); ++function) {
                observations.functions[function][run % 2].push_back(counts[function]);
                observations.total[run % 2].back() += counts[function];
            }
        }
        const Gate gate(observations, {});
        std::map<double, size_t> by_growth;
        for (size_t function = 0; function < observations.functions.size(); ++function) {
            if (gate.judge(function) == Verdict::regression)
                by_growth[gate.change(function).after - gate.change(function).before] = function;
        }
        rates.alarms += !by_growth.empty() || gate.judge_total() == Verdict::regression ? 1.0 / comparisons : 0;
        if (!by_growth.empty()) rates.blamed[by_growth.rbegin()->second] += 1.0 / comparisons;
    }
    return rates;
}

/// Poisson counts on a machine whose speed varies from run to run. The new side's costs are multiplied by `factors`.
Rates synthetic(const Counts& costs, const Counts& factors, double noise) {
    std::mt19937_64 random(11);
    return measure([&](size_t side) {
        const double speed = std::lognormal_distribution(0.0, noise)(random);
        Counts counts;
        for (size_t i = 0; i < costs.size(); ++i)
            counts.push_back(std::poisson_distribution(costs[i] * speed *
                                                       (side == 1 && i < factors.size() ? factors[i] : 1))(random));
        return counts;
    });
}

const Counts& typical() {
    static const Counts costs{400, 1100, 600, 500, 400, 300, 250, 200, 100, 80, 40, 30};
    return costs;
}

/// Draws without replacement from the runs in a file that tests/bench/save_counts.py made.
Rates recorded(const std::string& file, const std::string& new_variant) {
    const std::string text = read_file(test::test_file("diff/" + file)).value();
    std::map<std::string, std::vector<Counts>, std::less<>> variants;
    for (const std::string_view line : split(text, '\n')) {
        const auto cells = split(line, '\t');
        if (line.starts_with('#')) continue;
        Counts& counts = variants[std::string(cells.front())].emplace_back();
        for (const std::string_view cell : std::span(cells).subspan(1)) counts.push_back(parse_real(cell).value());
    }
    std::mt19937_64 random(12);
    size_t next = 0;
    return measure([&](size_t side) { return variants.at(side == 0 ? "same" : new_variant).at(next++); },
                   [&] {
                       next = 0;
                       for (auto& [name, list] : variants) std::shuffle(list.begin(), list.end(), random);
                   });
}

}  // namespace

TEST_CASE("Student's t matches the printed tables") {
    CHECK(std::abs(Difference{0, 1, 8}.margin(0.025) - 2.306) < 0.001);
    CHECK(std::abs(Difference{3.747, 1, 4}.p_growth() - 0.01) < 0.0001);
    CHECK(holm({0.04, 0.01, 0.03}) == std::vector{0.06, 0.03, 0.06});
}

TEST_CASE("identical programs raise at most 5% false alarms") {
    CHECK(synthetic(typical(), {}, 0.1).alarms <= 0.05);
    CHECK(synthetic({4000}, {}, 0.1).alarms <= 0.05);
    CHECK(recorded("mixed.tsv", "same").alarms <= 0.05);
    CHECK(recorded("sqlite.tsv", "same").alarms <= 0.05);
}

TEST_CASE("a function with a tenth of the time that grows by 20% is blamed first") {
    CHECK(synthetic(typical(), {1.2}, 0.05).blamed[0] >= 0.95);
    CHECK(recorded("mixed.tsv", "grown").blamed[0] >= 0.95);
}

TEST_CASE("making functions much faster flags no other") {
    CHECK(synthetic(typical(), {1, 0.3}, 0.05).alarms <= 0.05);
    CHECK(synthetic(typical(), {1, 1, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6}, 0.05).alarms <= 0.05);
    CHECK(synthetic({2000, 2000}, {0.3}, 0.05).alarms <= 0.05);
}

TEST_CASE("one hot loop is judged and blamed") { CHECK(synthetic({4000, 5}, {1.2}, 0.04).blamed[0] >= 0.95); }

TEST_CASE("an even slow-down is caught") {
    CHECK(synthetic(typical(), Counts(typical().size(), 1.15), 0.03).alarms >= 0.95);
}

}  // namespace kprof::diff
