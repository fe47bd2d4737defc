#include "collect/script.hpp"
#include "support/catch.hpp"

namespace kprof::collect::scripted {
namespace {

void leave_cpu(Script& script, u64 time, i32 pid, u64 address, bool is_preempted = false) {
    script.sample(time, pid, address, switches);
    script.at(time, events::SwitchRecord{{pid, pid}, true, is_preempted});
}

void get_cpu(Script& script, u64 time, i32 pid) { script.at(time, events::SwitchRecord{{pid, pid}}); }

Lines only(const Lines& lines, std::string_view event) {
    Lines kept;
    std::copy_if(lines.begin(), lines.end(), std::back_inserter(kept),
                 [event](const std::string& line) { return line.starts_with(event); });
    return kept;
}

}  // namespace

TEST_CASE("elapsed time is split among the threads that run or could, and else goes to the wait that ends next") {
    Script script(with_wall());
    script.exec(0, 10, "make");
    script.at(0, events::ForkRecord{{11, 11}, {10, 10}});
    get_cpu(script, 0, 11);
    script.exec(0, 11, "cc");
    script.sample(100, 10, 0x1010);
    leave_cpu(script, 100, 10, 0x1020);
    script.sample(300, 11, 0x1030);
    leave_cpu(script, 300, 11, 0x1040, true);
    get_cpu(script, 340, 11);
    leave_cpu(script, 340, 11, 0x1050);
    get_cpu(script, 900, 11);
    script.at(910, events::ExitRecord{{11, 11}});
    get_cpu(script, 930, 10);
    script.sample(1000, 10, 0x1060);

    const Lines lines = script.finish(1000);
    CHECK(only(lines, "wall") == Lines{"wall make 50 50000 make+10", "wall cc 50 250000 cc+30",
                                       "wall cc 300 40000 cc+40 [runnable]", "wall cc 340 560000 cc+50 [blocked]",
                                       "wall cc 900 10000 [unsampled]", "wall make 910 20000 make+20 [blocked]",
                                       "wall make 930 70000 make+60"});
    CHECK(only(lines, "runnable") == Lines{"runnable cc 300 40000 cc+40 [runnable]"});
    CHECK(script.time_by_threads() == std::vector<u64>{620'000, 280'000, 100'000});
}

TEST_CASE("waits that only the end of the run ends have equal parts") {
    Script script(with_wall());
    for (const i32 pid : {10, 11}) {
        script.exec(0, pid, "hung");
        leave_cpu(script, 0, pid, 0x1010);
    }
    CHECK(only(script.finish(1000), "wall") ==
          Lines{"wall hung 0 500000 hung+10 [blocked]", "wall hung 500 500000 hung+10 [blocked]"});
}

TEST_CASE("elapsed time lies where it was spent") {
    Script script(with_wall());
    script.exec(0, 10, "pool");
    leave_cpu(script, 500, 10, 0x1010);
    script.exec(500, 11, "nice");
    leave_cpu(script, 500, 11, 0x1020, true);
    script.exec(500, 12, "hog");
    script.sample(8500, 12, 0x1030);
    for (const i32 pid : {12, 11, 10}) {
        get_cpu(script, 8500, pid);
        script.at(8500, events::ExitRecord{{pid, pid}});
    }
    CHECK(only(script.finish(9000), "wall") ==
          Lines{"wall hog 4500 4000000 hog+30", "wall nice 500 2000000 nice+20 [runnable]",
                "wall nice 4500 2000000 nice+20 [runnable]", "wall pool 0 500000 [unsampled]",
                "wall pool 8500 500000 [unrecorded]"});
}

TEST_CASE("a process has the time for which it ran, and the arguments of its last exec or else its parent's") {
    Script script(with_wall());
    script.exec(5, 10, "sh");
    for (const i32 pid : {11, 12}) script.at(10, events::ForkRecord{{pid, pid}, {10, 10}});
    leave_cpu(script, 15, 10, 0x1010);
    get_cpu(script, 20, 11);
    script.exec(25, 11, "env");
    script.exec(30, 11, "cc");
    script.at(50, events::ExitRecord{{11, 11}});
    script.at(60, events::ExitRecord{{12, 12}});
    script.finish(100);

    const auto word = [](const char* text) { return Arguments(Arguments::Words{text}); };
    CHECK(script.profile.processes == std::vector<ProcessLife>{{0, 11, 10, "cc", word("30"), 10, 50, 30},
                                                               {0, 12, 10, "sh", word("5"), 10, 60, 0},
                                                               {0, 10, 1, "sh", word("5"), 0, 100, 10, false, true}});
}

TEST_CASE("a thread that calls exec in place of the first leaves no second one running") {
    Script script(with_wall());
    script.exec(0, 10, "old");
    script.at(0, events::ForkRecord{{10, 11}, {10, 10}});
    script.at(0, events::SwitchRecord{{10, 11}});
    script.at(0, events::ExitRecord{{10, 10}});
    script.exec(0, 10, "new");
    script.sample(100, 10, 0x1010);
    script.at(100, events::ExitRecord{{10, 10}});
    CHECK(only(script.finish(100), "wall") == Lines{"wall new 0 100000 new+10"});
    REQUIRE(script.profile.processes.size() == 1);
    CHECK_FALSE(script.profile.processes.front().ended_later);
}

}  // namespace kprof::collect::scripted
