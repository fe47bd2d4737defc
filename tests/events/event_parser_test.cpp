#include "events/event_parser.hpp"

#include <linux/perf_event.h>

#include "base/text.hpp"
#include "events/permissions.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"

namespace kprof::events {
namespace {

struct Machine : test::Scratch {
    [[nodiscard]] SystemRoots roots() const { return {path() + "/proc", path() + "/sys"}; }
    [[nodiscard]] EventSpec parse(const std::string& text) const { return parse_events(text, roots()).at(0); }

    void add_pmu(const std::string& name, const std::string& type, const std::string& cpus = "") const {
        const std::string folder = "sys/bus/event_source/devices/" + name;
        write(folder + "/type", type + "\n");
        write(folder + "/format/event", "config:0-7,32-35\n");
        write(folder + "/format/umask", "config:8-15\n");
        write(folder + "/format/ldlat", "config1:0-15\n");
        write(folder + "/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
        if (!cpus.empty()) write(folder + "/cpus", cpus + "\n");
    }
};

}  // namespace

TEST_CASE("perf's generic, cache and raw events are encoded as perf_event_open(2) says") {
    const Machine machine;
    CHECK(machine.parse("branch-instructions").encodings == std::vector<Encoding>{{PERF_TYPE_HARDWARE, 4}});
    CHECK(machine.parse("dTLB-store-misses").encodings == std::vector<Encoding>{{PERF_TYPE_HW_CACHE, 0x10103}});
    const EventSpec raw = machine.parse("r1a8:upp");
    CHECK(raw.encodings == std::vector<Encoding>{{PERF_TYPE_RAW, 0x1a8}});
    CHECK((raw.user && !raw.kernel && raw.precision == 2));
}

TEST_CASE("a PMU's terms go where its sysfs formats say") {
    const Machine machine;
    machine.add_pmu("cpu", "4");
    const auto specs = parse_events("cpu/event=0x1c2,umask=3,period=5000/k,cpu/mem-loads,ldlat=30/", machine.roots());
    CHECK(specs.at(0).encodings == std::vector<Encoding>{{4, 0x1000003c2}});
    CHECK((specs[0].period == 5000 && !specs[0].user));
    CHECK(specs.at(1).encodings == std::vector<Encoding>{{4, 0x1cd, 30}});
    CHECK(contains(test::error_of([&] { parse_events("cpu/umask=0x100/", machine.roots()); }), "doesn't fit"));
    CHECK(contains(test::error_of([&] { parse_events("cpu/mem-load/", machine.roots()); }), "did you mean mem-loads"));
}

TEST_CASE("on a hybrid processor one event has an encoding for each kind of core") {
    const Machine machine;
    machine.add_pmu("cpu_core", "4", "0-1");
    machine.add_pmu("cpu_atom", "10", "2");
    CHECK(machine.parse("instructions").encodings ==
          std::vector<Encoding>{{0, 0xa00000001, 0, 0, {2}}, {0, 0x400000001, 0, 0, {0, 1}}});
    CHECK(machine.parse("r3c").encodings.at(0).type == 10);
}

TEST_CASE("tracepoints are found in tracefs") {
    const Machine machine;
    machine.write("sys/kernel/tracing/events/sched/sched_switch/id", "316\n");
    CHECK(machine.parse("sched:sched_switch").encodings == std::vector<Encoding>{{PERF_TYPE_TRACEPOINT, 316}});
}

TEST_CASE("OProfile's spelling gives the period and the modes") {
    const Machine machine;
    const EventSpec spec = machine.parse("CPU_CLK_UNHALTED:100000:0:0:1");
    CHECK((spec.is_cycles && spec.period == 100000 && spec.user && !spec.kernel));
    CHECK(machine.parse("GLOBAL_POWER_EVENTS:100000:1:1:1").is_cycles);
    CHECK(contains(test::error_of([&] { parse_events("CPU_CLK_UNHALTED:100000:0:0:0", machine.roots()); }),
                   "KERNEL or USER"));
}

// libpfm4 reads its model once for each process, so this runs by itself, with LIBPFM_FORCE_PMU=skl.
TEST_CASE("vendor names are encoded as Intel's manual has them for Skylake", "[.skylake]") {
    const Machine machine;
    CHECK((machine.parse("LONGEST_LAT_CACHE:MISS").encodings.at(0).config & 0xffff) == 0x412e);
    CHECK((machine.parse("br_misp_retired.conditional:u").encodings.at(0).config & 0xffff) == 0x01c5);
    CHECK((machine.parse("LONGEST_LAT_CACHE:6000:0x4f").encodings.at(0).config & 0xffff) == 0x4f2e);
    CHECK(contains(test::error_of([&] { parse_events("LONGEST_LAT_CACHE:NONSENSE", machine.roots()); }), "unit masks"));
}

TEST_CASE("a refusal names its cause") {
    CHECK(contains(Permissions{3, false, false}.explain(Access::user_space, EACCES),
                   "sysctl kernel.perf_event_paranoid=1"));
    CHECK(contains(Permissions{1, false, false}.explain(Access::whole_system, EACCES),
                   "sysctl kernel.perf_event_paranoid=0"));
    CHECK(contains(Permissions{.paranoid = 3, .seccomp = true}.explain(Access::user_space, EPERM), "seccomp"));
}

}  // namespace kprof::events
