#include "collect/script.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"

namespace kprof::collect::scripted {

TEST_CASE("a sample meets the mappings and the name that its process had at that moment") {
    Script script;
    script.exec(0, 7, "sh");
    script.sample(1, 7, 0x1010);
    script.at(2, events::ForkRecord{{8, 8}, {7, 7}});
    script.sample(3, 8, 0x1020);
    script.exec(4, 8, "cc");
    script.sample(5, 8, 0x1020);
    script.map(6, 7, "/lib/plugin.so");
    script.sample(7, 7, 0x1010);
    CHECK(script.finish() ==
          Lines{"clock sh 1 7 sh+10", "clock sh 3 7 sh+20", "clock cc 5 7 cc+20", "clock sh 7 7 plugin.so+10"});
}

TEST_CASE("forgetting stacks and threads keeps those of the samples that stay, and later ones right") {
    Profile profile;
    Interner interner(profile);
    std::vector<FrameId> frames;
    for (const char* name : {"main", "old", "kept", "leaf"})
        frames.push_back(interner.frame({.function = interner.function(unknown_image, name)}));
    static_cast<void>(interner.stack(std::vector{frames[0], frames[1], frames[3]}));
    static_cast<void>(interner.thread({.tid = 1}));
    const std::vector kept{frames[0], frames[2], frames[3]};
    std::deque<Sample> samples{{.thread = interner.thread({.tid = 2}), .stack = interner.stack(kept)}};

    interner.keep_only(samples);
    std::vector<FrameId> unfolded;
    profile.unfold(samples.front().stack, unfolded);
    CHECK(unfolded == kept);
    CHECK(profile.stacks.size() == 4);
    CHECK(profile.threads == std::vector<Thread>{{}, {.tid = 2}});
    CHECK(interner.stack(kept) == samples.front().stack);
    CHECK(interner.thread({.tid = 2}) == samples.front().thread);
}

TEST_CASE("kernel frames stand on user frames, and a walk that reaches no root is marked as cut") {
    Script script;
    script.exec(0, 7, "app");
    script.sample(1, 7, 0x90, clock, {kernel_mark, 0x90, 0x81, user_mark, 0x1010, 0x1021, 0xdead});
    CHECK(script.finish() == Lines{"clock app 1 7 [cut] app+20 app+10 k+80 k+90"});
    CHECK(script.counts().stacks.all_cut() == 1);
}

TEST_CASE("a wait lasts until its thread runs again or the run ends, and being preempted is none") {
    Script script;
    for (const i32 pid : {1, 2, 3, 4}) script.exec(0, pid, fmt::format("p{}", pid));
    for (const i32 pid : {1, 2, 3, 4}) {
        script.sample(10, pid, 0x1010, switches);
        script.at(10, events::SwitchRecord{{pid, pid}, true, pid == 2});
    }
    script.at(20, events::ExitRecord{{4, 4}});
    for (const i32 pid : {1, 2}) script.at(30, events::SwitchRecord{{pid, pid}});
    script.sample(40, 0, 0x1010, switches);
    CHECK(script.finish(100) == Lines{"blocked p1 10 20000 p1+10", "blocked p3 10 90000 p3+10"});
}

TEST_CASE("each member of a group is weighted by how far its counter has moved") {
    Script script;
    script.exec(0, 7, "app");
    for (const u64 time : {1U, 2U}) {
        script.at(time, events::SampleRecord{.task = {7, 7},
                                             .mode = Mode::user,
                                             .ip = {0x1010},
                                             .counters = {{100 + clock, 50 * time * time}, {100 + faults, 3}}});
    }
    CHECK(script.finish() == Lines{"clock app 1 50 app+10", "faults app 1 3 app+10", "clock app 2 150 app+10"});
    CHECK(script.counts().events[clock].weight == 200);
}

TEST_CASE("calls are summed by caller, for the recorded processes alone, and are no samples") {
    Script script({.calls_of_known_tasks_only = true});
    script.exec(0, 7, "app");
    for (const i32 pid : {7, 7, 7, 99}) script.call(5, pid, 0x90, 0x81);
    CHECK(script.finish() == Lines{"calls app 5 3 k+80 k+90"});
    CHECK(script.counts().samples == 0);
}

TEST_CASE("losses are counted once, though perf repeats them in a closing sum") {
    Script script;
    for (const u64 count : {4U, 6U}) script.at(1, events::LostRecord{count});
    script.at(2, events::LostRecord{10, true});
    script.at(3, events::LostRecord{.count = 5, .is_in_hardware = true});
    script.at(3, events::ThrottleRecord{});
    script.finish();
    CHECK(script.profile.losses == Losses{.in_kernel = 10, .throttles = 1, .in_hardware = 5});
}

TEST_CASE("a timer's losses that only perf's closing sum has are said to be in doubt") {
    const u64 sum = GENERATE(10U, 14U);
    Script script;
    script.profile.events[clock].unit = "nanoseconds";
    script.at(1, events::LostRecord{10});
    script.at(2, events::LostRecord{sum, true});
    script.finish();
    CHECK(script.profile.losses.in_kernel == sum);
    CHECK(script.profile.warnings.all().size() == (sum > 10 ? 1 : 0));
}

TEST_CASE("generated kernel code has its name only while it is there") {
    Script script;
    script.exec(0, 7, "app");
    script.at(1, events::KernelSymbolRecord{{0x90}, 8, false, "bpf_prog"});
    script.sample(2, 7, 0x92, clock, {kernel_mark, 0x92});
    script.at(3, events::KernelSymbolRecord{{0x90}, 8, true, "bpf_prog"});
    script.sample(4, 7, 0x92, clock, {kernel_mark, 0x92});
    CHECK(script.finish() == Lines{"clock app 2 7 bpf_prog", "clock app 4 7 k+92"});
}

TEST_CASE("generated code is named from its runtime's map, and advice is given where there is none") {
    const test::Scratch folder;
    folder.write("perf-7.map", "1000 20 compiled\n");
    Script script({.places = {.perf_map_folder = folder.path()}});
    for (const i32 pid : {7, 8}) {
        script.at(0, events::CommRecord{{pid, pid}, "vm", true});
        script.map(0, pid, "//anon");
        script.sample(1, pid, 0x1010);
    }
    CHECK(script.finish() == Lines{"clock vm 1 7 compiled", "clock vm 1 7 [JIT] tid 8+1010"});
    CHECK(script.profile.warnings.all().at(0).cause.starts_with("50% of samples are in generated code without names"));
}

TEST_CASE("a pass rewrites a stack before it is interned") {
    CollectorOptions options;
    options.stacks.passes.emplace_back([](const PendingSample& /*sample*/, StackDraft& stack) {
        stack.user.pop_back();
        stack.user_cut.reset();
    });
    Script script(options);
    script.exec(0, 7, "app");
    script.sample(1, 7, 0x1010, clock, {user_mark, 0x1010, 0x1021, 0x1031});
    CHECK(script.finish() == Lines{"clock app 1 7 app+20 app+10"});
}

TEST_CASE("samples keep their order across batches") {
    Script script;
    script.exec(0, 7, "app");
    Lines expected;
    for (u64 time = 1; time <= 20'000; ++time) {
        script.sample(time, 7, 0x1010);
        expected.push_back(fmt::format("clock app {} 7 app+10", time));
    }
    CHECK((script.finish() == expected));
}

TEST_CASE("calls keep the millisecond in which they were made") {
    Script script;
    script.exec(0, 7, "app");
    for (const u64 time : {10U, 990U, 1000U, 500'000U, 500'001U}) script.call(time, 7, 0x90, 0x81);
    CHECK(script.finish(900'000) ==
          Lines{"calls app 10 2 k+80 k+90", "calls app 1000 1 k+80 k+90", "calls app 500000 2 k+80 k+90"});
}

TEST_CASE("the last switch of a task that has exited begins no wait") {
    Script script({.samples_every_switch = true});
    script.exec(0, 7, "app");
    script.at(5, events::ExitRecord{{7, 7}});
    for (const i32 pid : {7, -1}) {
        script.sample(10, pid, 0x1010, switches);
        script.at(10, events::SwitchRecord{{pid, pid}, true});
    }
    script.exec(0, 8, "unseen");
    script.at(1, events::KernelSymbolRecord{{0x90}, 8, false, "do_task_dead"});
    script.sample(20, 8, 0x92, switches, {kernel_mark, 0x92});
    script.at(20, events::SwitchRecord{{8, 8}, true});
    CHECK(script.finish(100).empty());
}

}  // namespace kprof::collect::scripted
