#include "support/helpers.hpp"

#include <cstdlib>
#include <filesystem>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "profile/interner.hpp"

namespace kprof::test {

Scratch::Scratch() : path_("/tmp/kprof-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) fail("cannot make {}", path_);
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

void Scratch::write(const std::string& relative, const std::string& content) const {
    write_below(path_, relative, content);
}

std::string error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

std::string written_by(const OutputStream::Producer& produce) {
    std::string all;
    OutputStream::run(produce, [&all](Bytes piece) { all += piece; });
    return all;
}

std::string test_file(const std::string& relative) {
    const char* folder = std::getenv("KPROF_TESTS");
    return fmt::format("{}/{}", folder != nullptr ? folder : "tests", relative);
}

Profile profile_of(const std::vector<std::pair<std::string, double>>& stacks) {
    Profile profile{.events = {{"cpu-clock", "nanoseconds"}}, .runs = {{}}, .origins = {{}}};
    Interner interner(profile);
    const ImageId image = interner.image({.name = "app"});
    for (const auto& [path, amount] : stacks) {
        StackId stack = empty_stack;
        for (const std::string_view name : split(path, ';'))
            stack =
                interner.stack(stack, interner.frame({.function = interner.function(image, name == "?" ? "" : name)}));
        profile.samples.push_back({.stack = stack, .count = amount, .weight = amount});
        profile.events.front().samples = profile.events.front().weight += amount;
    }
    return profile;
}

Profile random_profile(std::mt19937_64& random, size_t samples, bool with_calls) {
    const auto below = [&random](size_t bound) { return static_cast<u32>(random() % bound); };
    Profile profile{
        .events = {{"cpu-clock", "nanoseconds", 999}, {"faults", "count", 0, 7, true, false}, Event::counted_calls()},
        .runs = {{1, 2, 0, false, 30, 40, 5, 6, false, 9}, {7, 8, 3, true}},
        .origins = {{"", "", {{"host", "example"}}}},
        .losses = {1, 2, 3, 4, 5, 6}};
    profile.runs.front().account = {70, 61, 9, {1, 2, 0, 6}, {{Gap::privileged, 12, "su"}}};
    profile.runs.front().peak_memory = 4096;
    profile.runs.back().manner = Run::Manner::together;
    profile.runs.back().is_open_ended = profile.runs.back().lacks_waits = profile.runs.front().peak_is_bound = true;
    profile.warnings.add("a warning", "its remedy");
    Interner interner(profile);
    interner.image({.name = "app",
                    .path = "/bin/\xff app",
                    .kind = ImageKind::file,
                    .naming = Naming::full,
                    .build_id = "0123abcd",
                    .code = {0x1000, 0x800, 0xfeedbeef}});
    interner.image({.name = "m.ko",
                    .kind = ImageKind::module,
                    .space = Space::module,
                    .addressing = Addressing::start,
                    .release = "6.1",
                    .sections = {{".init.text", ~u64{4095}}},
                    .out_of_tree = true});
    const FrameId cut = interner.frame({.function = cut_function, .cut = CutReason::other_stack});
    for (size_t i = 0; i < samples; ++i) {
        StackId stack = below(8) == 0 ? interner.stack(empty_stack, cut) : empty_stack;
        for (u32 depth = below(6) + 1; depth > 0; --depth) {
            const u64 number = below(12);
            const FunctionId function =
                interner.function(1 + number % 2, number == 0 ? "" : fmt::format("f{}", number), number * 256);
            const SourceFileId file = number == 3 ? interner.source_file("/src/a.c") : 0;
            stack = interner.stack(stack, interner.frame({function, number == 3, CutReason::unknown,
                                                          number * 256 + below(3), file, file * 12}));
        }
        const ThreadId thread =
            interner.thread({10, 10 + static_cast<i32>(below(3)), fmt::format("t{}", below(2)), "app"});
        const Sample sample{below(2),
                            below(2),
                            thread,
                            below(2),
                            stack,
                            WaitCause::none,
                            Context::task,
                            i * 1000 + below(50),
                            below(20) == 0 ? 2.5 : 1,
                            1000.0 + below(3)};
        profile.samples.push_back(sample);
        profile.events[sample.event].samples += sample.count;
        profile.events[sample.event].weight += sample.weight;
        if (sample.event == 0) profile.events[0].squared_weight += sample.weight * sample.weight / sample.count;
        if (below(10) != 0 || !with_calls) continue;
        profile.samples.push_back({2, 0, thread, no_cpu, stack, WaitCause::none, Context::task, sample.time, 5, 5});
        profile.events[2].samples = profile.events[2].weight += 5;
    }
    return profile;
}

std::map<std::string, std::pair<double, double>> spell_out(const Profile& profile) {
    std::map<std::string, std::pair<double, double>> lines;
    std::vector<FrameId> frames;
    for (const Sample& sample : profile.samples) {
        const Thread& thread = profile.threads[sample.thread];
        std::string line = fmt::format("{} {} {} {} {}", profile.events[sample.event].name, thread.tid, thread.comm,
                                       sample.cpu, sample.time);
        profile.unfold(sample.stack, frames);
        for (const FrameId id : frames) {
            const Frame& frame = profile.frames[id];
            line += fmt::format(";{}!{}@{:x} {}:{}{}", profile.image_of(id).name, profile.function_of(id).name,
                                frame.address, profile.source_files[frame.file], frame.line, frame.inlined ? "i" : "");
        }
        lines[line].first += sample.count;
        lines[line].second += sample.weight;
    }
    return lines;
}

}  // namespace kprof::test
