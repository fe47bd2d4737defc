#include <sstream>

#include "base/unicode.hpp"
#include "diff/claims.hpp"
#include "diff/comparison.hpp"
#include "profile/tally.hpp"
#include "render/diff.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"

namespace kprof::diff {
namespace {

/// Runs of a second, of a program with ten functions, on a machine whose speed varies by a tenth between runs.
class Simulation {
public:
    struct Truth {
        /// What the new side's times are multiplied by.
        double together = 1;
        double alone = 1;
        double first_function = 1;
        /// In seconds.
        double sleep = 0;
        double memory = 1;
    };

    Simulation(std::mt19937_64& random, const Truth& truth, bool is_open_ended = false)
        : random_(random), truth_(truth), is_open_ended_(is_open_ended) {
        std::vector<std::pair<std::string, double>> stacks;
        stacks.reserve(functions);
        for (size_t i = 0; i < functions; ++i) stacks.emplace_back(fmt::format("main;f{}", i), 0);
        for (Profile& profile : profiles_) {
            profile = test::profile_of(stacks);
            blanks_ = std::exchange(profile.samples, {});
            profile.runs.clear();
        }
    }

    void add_rounds(Run::Manner manner, size_t count) {
        const bool is_together = manner == Run::Manner::together;
        for (; count > 0; --count) {
            const double shared_speed = noise(0.1);
            add_run(0, manner, is_together ? shared_speed * noise(0.004) : noise(0.1));
            add_run(1, manner, is_together ? shared_speed * noise(0.004) * truth_.together : noise(0.1) * truth_.alone);
        }
    }

    [[nodiscard]] Comparison judge(const ComparisonOptions& options) const {
        const Sides<FunctionNames> names{FunctionNames(profiles_[0]), FunctionNames(profiles_[1])};
        const Sides<Selection> sides{analysis::select(names[0]), analysis::select(names[1])};
        return compare({&sides[0], &sides[1]}, std::nullopt, options);
    }

private:
    static constexpr size_t functions = 10;
    static constexpr double period = 250'000;

    double noise(double deviation) { return std::lognormal_distribution(0.0, deviation)(random_); }

    void add_run(size_t side, Run::Manner manner, double seconds) {
        Profile& profile = profiles_[side];
        double time = 0;
        for (Sample sample : blanks_) {
            const double own = seconds * 1e9 / functions * (side == 1 && time == 0 ? truth_.first_function : 1);
            time += own;
            sample.run = static_cast<RunId>(profile.runs.size());
            sample.count = std::poisson_distribution(own / period)(random_);
            sample.weight = sample.count * period;
            profile.samples.push_back(sample);
            profile.events[0].samples += sample.count;
            profile.events[0].weight += sample.weight;
        }
        profile.runs.push_back(
            {.duration = static_cast<u64>(time * noise(0.005) + (side == 1 ? truth_.sleep * 1e9 : 0)),
             .user_time = static_cast<u64>(time),
             .series = 1,
             .round = profile.runs.size(),
             .peak_memory = static_cast<u64>(50e6 * (side == 1 ? truth_.memory : 1)),
             .manner = manner,
             .is_open_ended = is_open_ended_});
    }

    std::mt19937_64& random_;
    Truth truth_;
    bool is_open_ended_;
    std::vector<Sample> blanks_;
    Sides<Profile> profiles_;
};

/// Of 300 comparisons of ten pairs together and some alone.
double share_of_simulations(const Simulation::Truth& truth, const ComparisonOptions& options, size_t rounds_alone,
                            const std::function<bool(const Comparison&)>& holds) {
    constexpr int count = 300;
    std::mt19937_64 random(5);
    int found = 0;
    for (int i = 0; i < count; ++i) {
        Simulation simulation(random, truth);
        simulation.add_rounds(Run::Manner::together, 10);
        simulation.add_rounds(Run::Manner::alone, rounds_alone);
        found += holds(simulation.judge(options)) ? 1 : 0;
    }
    return static_cast<double>(found) / count;
}

bool has_regressed(const Comparison& comparison) { return comparison.verdict == Verdict::regression; }

bool tells_of_methods(const Comparison& comparison) {
    return !comparison.notes.empty() && comparison.notes.back().find("on one shared CPU") != std::string::npos;
}

constexpr Judged everything{true, true, true};

}  // namespace

TEST_CASE("runs together see 1% through a machine's noise of 10%") {
    const ComparisonOptions keen{.total_threshold = 0.5, .judged = everything};
    CHECK(share_of_simulations({}, keen, 3, has_regressed) <= 0.02);
    CHECK(share_of_simulations({.together = 1.01, .alone = 1.01}, keen, 3, has_regressed) >= 0.95);
}

TEST_CASE("runs together blame the function that grew") {
    CHECK(share_of_simulations({.first_function = 1.2}, {}, 3, [](const Comparison& found) {
              return has_regressed(found) && found.function_of(found.cost.rows.front()).symbol == "f0";
          }) >= 0.95);
}

TEST_CASE("looking after every round raises no more false alarms") {
    std::mt19937_64 random(6);
    int alarms = 0;
    for (int i = 0; i < 200; ++i) {
        Simulation simulation(random, {}, true);
        simulation.add_rounds(Run::Manner::together, 2);
        // Without limits, only the levels of the tests keep the alarms down.
        ComparisonOptions options{.threshold = 0, .min_share = 0, .total_threshold = 0};
        for (options.look = 0; *options.look < 12; ++*options.look) {
            simulation.add_rounds(Run::Manner::together, 1);
            if (has_regressed(simulation.judge(options))) break;
        }
        options.look.reset();
        alarms += has_regressed(simulation.judge(options)) ? 1 : 0;
    }
    CHECK(alarms <= 6);
}

TEST_CASE("one of many benchmarks needs stronger evidence") {
    const Simulation::Truth faint{.together = 1.005, .alone = 1.005};
    CHECK(share_of_simulations(faint, {.total_threshold = 0.1}, 3, has_regressed) >= 0.5);
    CHECK(share_of_simulations(faint, {.total_threshold = 0.1, .allowance = 0.02}, 3, has_regressed) <= 0.3);
}

TEST_CASE("a change that the shared CPU understates gets its size from the runs alone") {
    CHECK(share_of_simulations({.together = 1.33, .alone = 2.45}, {}, 5, [](const Comparison& found) {
              return has_regressed(found) && tells_of_methods(found) && found.cost.total.percent > 90;
          }) >= 0.95);
    CHECK(share_of_simulations({.together = 1.33, .alone = 2.45}, {}, 2, tells_of_methods) >= 0.99);
    CHECK(share_of_simulations({}, {}, 5, tells_of_methods) <= 0.05);
}

TEST_CASE("runs alone convict of what one CPU hides") {
    CHECK(share_of_simulations({.alone = 2}, {}, 6, has_regressed) >= 0.95);
    CHECK(share_of_simulations({.alone = 1.08}, {}, 60,
                               [](const Comparison& found) { return found.verdict == Verdict::unchanged; }) <= 0.1);
    CHECK(share_of_simulations({.alone = 1.5}, {}, 3, [](const Comparison& found) {
              return has_regressed(found) || found.doubt_alone == Doubt::strong;
          }) >= 0.95);
}

TEST_CASE("a sleep no longer than the machine's noise is caught, but only if elapsed time is judged") {
    CHECK(share_of_simulations({.sleep = 0.15}, {.judged = everything}, 10, has_regressed) >= 0.9);
    CHECK(share_of_simulations({.sleep = 3, .memory = 2}, {}, 3, has_regressed) <= 0.02);
}

TEST_CASE("memory counts from its threshold") {
    CHECK(share_of_simulations({.memory = 1.12}, {.judged = {false, false, true}}, 3, has_regressed) == 1);
    CHECK(share_of_simulations({.memory = 1.08}, {.judged = {false, false, true}}, 3, has_regressed) == 0);
}

TEST_CASE("a terminal's width cuts no verdict, however wide the figures beside it are") {
    std::mt19937_64 random(7);
    Simulation simulation(random, {.together = 1.5, .alone = 1.5, .first_function = 3, .sleep = 3, .memory = 3});
    simulation.add_rounds(Run::Manner::together, 10);
    simulation.add_rounds(Run::Manner::alone, 5);
    const Suite suite{
        .benchmarks = {{.name = "by cost", .comparison = simulation.judge({})},
                       {.name = "by memory", .comparison = simulation.judge({.judged = {false, false, true}})}}};
    for (const size_t width : {40U, 60U, 80U, 120U}) {
        const std::string screen = render::suite_text(suite, {.width = width});
        CAPTURE(screen);
        CHECK(screen.find("\n* not judged\n") != std::string::npos);
        std::istringstream lines(screen);
        for (std::string line; std::getline(lines, line);) {
            if (line.starts_with("regr")) CHECK(line.starts_with("regression  "));
            if (width >= 80) CHECK(display_width(line) <= width);
        }
        if (width >= 80) CHECK(screen.find("  by memory\n* not judged") != std::string::npos);
    }
}

TEST_CASE("one wild pair doesn't hide what nine others agree on") {
    const std::vector<double> zeros(10);
    const std::vector<double> steps{1.1, 0.8, 1.3, 0.9, 1, 0.7, 1.2, 1, 0.9, -6};
    CHECK(compare_pairs(zeros, steps).p_growth() > 0.3);
    CHECK(compare_pairs_robustly(zeros, steps).p_growth() < 0.001);
}

TEST_CASE("periods that ramp up count with their squares") {
    Profile profile{.events = {{.name = "cycles", .unit = "cycles", .frequency = 999}}};
    Tally tally(profile, {});
    for (const double weight : {1, 1, 2, 96}) tally.add({.weight = weight});
    CHECK(profile.events[0].counting_period() == (1 + 1 + 4 + 9216) / 100.0);
}

TEST_CASE("a new name takes the one old function that fits it, and leaves the rest to the caller") {
    const Gifts gone{{1, 20}, {2, 30}};
    CHECK(settle_claims({{45, true, gone}, {20, false, gone}}, gone) ==
          std::vector<Gifts>{{{1, 0}, {2, 30}}, {{1, 20}, {2, 0}}});
    CHECK(settle_claims({{50, true, gone}}, gone) == std::vector{gone});
}

TEST_CASE("a function that was inlined in two places gives each its part") {
    const Gifts half{{7, 10}};
    CHECK(settle_claims({{10, false, half}, {10, false, half}}, {{7, 20}}) == std::vector{half, half});
    CHECK(settle_claims({{10, false, half}, {10, false, half}}, half) == std::vector{half, Gifts()});
}

}  // namespace kprof::diff
