#include "record/reconcile.hpp"

#include "base/clock.hpp"
#include "base/text.hpp"
#include "profile/missed_time.hpp"
#include "support/catch.hpp"

namespace kprof::record {
namespace {

using Gaps = std::map<Gap, u64>;

Event timer() { return {"cpu-clock", "nanoseconds", 1000}; }

/// One thread that ran for two seconds, of which this many milliseconds were sampled.
Evidence thread_with(double sampled) {
    return {.counter = {2 * second, 2 * second, 2 * second},
            .samples = {sampled, sampled * 1e6},
            .periods_begun = 3,
            .usage = Usage{.time = 2 * second, .switches = 0}};
}

/// In milliseconds, without the crumbs.
Gaps gaps_of(const Account& account) {
    Gaps gaps;
    for (const Gap gap : account.largest_first()) {
        if (account[gap] > 5 * millisecond) gaps[gap] = (account[gap] + 5 * millisecond) / (10 * millisecond) * 10;
    }
    return gaps;
}

std::vector<std::string> warnings_of(const Event& event, const Evidence& evidence) {
    return missed_time({.events = {event}, .runs = {{.account = reconcile(event, evidence)}}}).sentences();
}

}  // namespace

TEST_CASE("a counter that other events shared is the cause, though samples and count agree") {
    Evidence evidence = thread_with(0);
    evidence.counter = {800'000'000, 2 * second, 800 * millisecond};
    evidence.samples = {800, 800'000'000};
    evidence.time_without_counter = 1200 * millisecond;
    const Event cycles{"cycles", "cycles", 1000};
    CHECK(gaps_of(reconcile(cycles, evidence)) == Gaps{{Gap::shared_counter, 1200}});
    CHECK(contains(warnings_of(cycles, evidence).at(0), "fewer hardware events"));
}

TEST_CASE("a throttled counter is not taken for short processes, nor one with late interrupts for a mystery") {
    Evidence evidence = thread_with(0);
    evidence.counter = {500'000'000, 2 * second, 2 * second};
    evidence.samples = {500, 500'000'000};
    evidence.periods_begun = 100;
    evidence.throttled_time = 1500 * millisecond;
    const Event cycles{"cycles", "cycles", 1000};
    CHECK(gaps_of(reconcile(cycles, evidence)) == Gaps{{Gap::throttled, 1500}});
    evidence.periods_begun = evidence.throttled_time = 0;
    evidence.counter.count = 2'000'000'000;
    CHECK(gaps_of(reconcile(cycles, evidence)) == Gaps{{Gap::interrupts, 1500}});
}

TEST_CASE("lost samples and throttling explain their share, and have warnings of their own") {
    Evidence evidence = thread_with(1400);
    evidence.lost_samples = 400;
    evidence.throttles = 50;
    CHECK(gaps_of(reconcile(timer(), evidence)) == Gaps{{Gap::lost, 400}, {Gap::throttled, 200}});
    CHECK(warnings_of(timer(), evidence).empty());
}

TEST_CASE("one long thread is no short process, so what its timer missed was with interrupts off") {
    CHECK(gaps_of(reconcile(timer(), thread_with(1400))) == Gaps{{Gap::interrupts, 600}});
    CHECK(!contains(warnings_of(timer(), thread_with(1400)).at(0), "-F"));
}

TEST_CASE("time that a hypervisor stole is nobody's, and idle time is no gap") {
    Evidence stolen = thread_with(2000);
    stolen.counter.enabled = stolen.counter.running = 3 * second;
    stolen.machine.stolen = second;
    CHECK((reconcile(timer(), stolen).accounted == 2 * second && warnings_of(timer(), stolen).empty()));

    for (const double idle_samples : {0.0, 6e9}) {
        const Evidence machine{.counter = {8 * second, 8 * second, 8 * second},
                               .samples = {0, 2e9 + idle_samples, idle_samples},
                               .machine = {.idle = 6 * second},
                               .cpus = 4,
                               .is_of_whole_cpus = true};
        CHECK((reconcile(timer(), machine).sampled == 2 * second && warnings_of(timer(), machine).empty()));
    }
}

TEST_CASE("a target bears only its share of what was stolen from a large machine") {
    Evidence evidence = thread_with(400);
    evidence.periods_begun = 5000;
    evidence.duration = 2 * second;
    evidence.cpus = 64;
    evidence.machine.stolen = 2 * second;
    for (const bool has_usage : {true, false}) {
        if (!has_usage) evidence.usage.reset();
        CHECK(reconcile(timer(), evidence)[Gap::short_tasks] > 1550 * millisecond);
    }
}

TEST_CASE("a CPU that comes and goes doesn't take the account of cycles with it") {
    const Evidence evidence{.counter = {9000, 8 * second, 8 * second},
                            .samples = {5000, 9000},
                            .machine = {.idle = 3 * second},
                            .is_of_whole_cpus = true,
                            .had_passing_cpus = true};
    CHECK(reconcile({"cycles", "cycles", 1000}, evidence).sampled == 5 * second);
}

}  // namespace kprof::record
