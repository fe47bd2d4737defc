#include "record/counter_scaler.hpp"

#include "base/clock.hpp"
#include "base/text.hpp"
#include "support/catch.hpp"

namespace kprof::record {
namespace {

/// One event that counts nanoseconds and is sampled each millisecond, while `has_counter` says so.
struct Simulation {
    std::vector<Event> events{{"cycles"}};
    std::map<u32, double> by_cpu;
    double before_half_time = 0;
    Diagnostics warnings;

    Simulation(u64 milliseconds, const std::function<bool(u32 cpu, u64 time)>& has_counter) {
        CounterScaler scaler(events, [&](const Sample& sample) {
            by_cpu[sample.cpu] += sample.weight / millisecond;
            before_half_time += sample.time < milliseconds / 2 ? sample.weight / millisecond : 0;
        });
        CounterScaler::Times times;
        for (u64 time = 0; time < milliseconds; ++time) {
            for (const u32 cpu : {0U, 1U}) {
                times[{0, cpu}].wanted += millisecond;
                if (!has_counter(cpu, time)) continue;
                times[{0, cpu}].running += millisecond;
                scaler.add({.cpu = cpu, .time = time, .weight = millisecond});
            }
            if (time % 130 == 0) scaler.settle(times);
        }
        scaler.end_run(times);
        scaler.advise(warnings);
    }
};

}  // namespace

TEST_CASE("scaled weights add up to the whole time, wherever the run ends") {
    for (u64 length = 40; length < 1000; length += 7) {
        Simulation turns(length, [](u32 cpu, u64 time) { return cpu == 0 || time % 56 >= 28; });
        CHECK(turns.by_cpu[0] == static_cast<double>(length));
        CHECK(std::abs(turns.by_cpu[1] - static_cast<double>(length)) <= 2);
        CHECK((turns.events.front().running_share > 0.6 && turns.events.front().running_share < 0.8));
    }
}

TEST_CASE("only the stretch in which a counter is shared is scaled") {
    const Simulation late_rival(4160, [](u32, u64 time) { return time <= 2080 || time % 8 < 2; });
    CHECK(std::abs(late_rival.before_half_time - 2 * 2080) < 10);
    CHECK(!Simulation(1000, [](u32, u64) { return true; }).events.front().is_scaled());
    CHECK(Simulation(1000, [](u32, u64) { return false; }).events.front().running_share == 0);
}

TEST_CASE("time that no sample can stand for is said to be missing, and not to be scaled") {
    const Simulation robbed(2000, [](u32, u64 time) { return time <= 520; });
    CHECK(!robbed.events.front().is_scaled());
    CHECK(contains(robbed.warnings.sentences().at(0), "lacks 74%"));
    CHECK(contains(Simulation(1000, [](u32 cpu, u64) { return cpu == 0; }).warnings.sentences().at(0), "lacks 50%"));
}

}  // namespace kprof::record
