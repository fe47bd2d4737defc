#include "collect/call_timer.hpp"

#include "support/catch.hpp"

namespace kprof::collect {
namespace {

/// The function 0 has the sites 0 to 3, one of each kind.
class Timing : private SampleSink {
public:
    enum Site : u32 { enters, returns, hands_over, returns_for_it };

    Timing() {
        for (const Site site : {enters, returns, hands_over, returns_for_it})
            sites_.sites.push_back({.meanings = {{static_cast<probes::Meaning::Kind>(site), 0}}});
    }

    void hit(u64 time, Site site, u64 stack, events::Task task = {7, 7}, u64 goroutine = 0, u64 caller = 1) {
        ByteWriter raw(std::endian::native);
        for (const u64 word : {time, goroutine, stack, caller, u64{site}}) raw.write(word);
        for (const TimedCall& call : timer.note({.task = task, .raw = raw.bytes()}, unknown_thread, time))
            calls.push_back(fmt::format("{}+{}{}", call.start, call.duration,
                                        call.recursion != 0 ? fmt::format(" with {}", call.recursion) : ""));
    }

    std::vector<std::string> calls;
    size_t unpaired = 0;

private:
    void add(const Sample& /*sample*/) override { ++unpaired; }

    probes::Sites sites_{.functions = {{"f"}}};
    Profile profile_;
    Interner interner_{profile_};
    SampleOutlet outlet_{*this};

public:
    CallTimer timer{sites_, [](const auto&, const auto&) { return unknown_frame; }, interner_, outlet_, 0};
};

using Calls = std::vector<std::string>;

}  // namespace

TEST_CASE("a call that was left without a return doesn't take that of its caller") {
    Timing timing;
    timing.hit(10, Timing::enters, 900);
    timing.hit(20, Timing::enters, 800);
    timing.hit(30, Timing::returns, 800);
    timing.hit(40, Timing::enters, 800);
    timing.hit(50, Timing::enters, 700);
    timing.hit(55, Timing::returns, 700);
    timing.hit(90, Timing::returns, 900);
    timing.timer.end_run();
    CHECK(timing.calls == Calls{"20+10", "50+5", "10+80 with 15"});
    CHECK(timing.unpaired == 1);
}

TEST_CASE("calls are never paired across lost hits") {
    Timing timing;
    timing.hit(10, Timing::enters, 900);
    timing.timer.note_gap(50);
    timing.hit(40, Timing::enters, 900);
    timing.hit(60, Timing::returns, 900);
    timing.hit(70, Timing::enters, 900);
    timing.hit(75, Timing::returns, 900);
    CHECK(timing.calls == Calls{"70+5"});
    CHECK(timing.unpaired == 2);
}

TEST_CASE("a goroutine keeps its call when it changes thread, and a process when another has the same stack") {
    Timing timing;
    timing.hit(10, Timing::enters, 900, {7, 7}, 1);
    timing.hit(20, Timing::enters, 900, {7, 7}, 2);
    timing.hit(25, Timing::enters, 900, {8, 8}, 1);
    timing.hit(30, Timing::returns, 900, {7, 9}, 1);
    timing.hit(60, Timing::returns, 900, {7, 7}, 2);
    timing.timer.note_birth(8);
    timing.hit(70, Timing::returns, 900, {8, 8}, 1);
    CHECK(timing.calls == Calls{"10+20", "20+40"});
    CHECK(timing.unpaired == 2);
}

TEST_CASE("another function's return ends only a call that has jumped to it") {
    Timing timing;
    timing.hit(10, Timing::enters, 900);
    timing.hit(20, Timing::returns_for_it, 900);
    timing.hit(30, Timing::enters, 900);
    timing.hit(31, Timing::hands_over, 900);
    timing.hit(40, Timing::returns_for_it, 900);
    timing.hit(50, Timing::enters, 900);
    timing.hit(51, Timing::hands_over, 900);
    timing.hit(90, Timing::returns_for_it, 900, {7, 7}, 0, 2);
    CHECK(timing.calls == Calls{"30+10"});
    CHECK(timing.unpaired == 1);
}

}  // namespace kprof::collect
