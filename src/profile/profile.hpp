#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/code.hpp"

namespace kprof {

using StackId = u32;
using ThreadId = u32;
using EventId = u32;
using RunId = u32;

/// Entries that every profile starts with.
constexpr ImageId unknown_image = 0;
constexpr FunctionId unknown_function = 0;
constexpr FunctionId cut_function = 1;
constexpr FrameId unknown_frame = 0;
/// Stands in for the missing outer frames of a stack.
constexpr FrameId cut_frame = 1;
constexpr StackId empty_stack = 0;
constexpr ThreadId unknown_thread = 0;

constexpr u32 no_cpu = ~u32{0};
/// The event of a sample that counts calls. Its stack is the caller and the callee.
constexpr EventId call_event = ~u32{0};

/// A stack is its innermost frame on top of a shorter stack, which always has a lower id.
struct StackNode {
    StackId caller = empty_stack;
    FrameId frame = unknown_frame;
    bool operator==(const StackNode&) const = default;
};

/// A thread under one name. Ids are -1 and names empty where the input doesn't tell.
struct Thread {
    i32 pid = -1;
    i32 tid = -1;
    std::string comm;
    /// The name of the process's main thread.
    std::string application;
    auto operator<=>(const Thread&) const = default;  // NOLINT(modernize-use-nullptr): it sees the implicit 0
};

struct Event {
    std::string name;
    std::string unit;
    /// At most one of these is set.
    u64 frequency = 0;
    u64 period = 0;
    bool user = true;
    bool kernel = true;
    /// Shown first, where the input says so.
    bool preferred = false;
    /// Of the whole input, whatever was selected.
    double samples = 0;
    double weight = 0;

    [[nodiscard]] bool is_time() const { return unit == "nanoseconds"; }
    bool operator==(const Event&) const = default;
};

constexpr std::string_view off_cpu_event_name = "off-cpu";

/// One execution of the command, or one stretch of recording. Times are in nanoseconds.
struct Run {
    u64 unix_start = 0;
    u64 duration = 0;
    /// As a shell reports it.
    u32 status = 0;
    bool failed = false;
    /// What the kernel accounted to the command, where the samples are of that alone.
    std::optional<u64> user_time;
    std::optional<u64> system_time;
    /// Runs that were interleaved with one another share a series, and neighbours in it a round.
    u64 series = 0;
    u64 round = 0;
    /// The command was still running when the recording's time was up.
    bool cut_off = false;

    bool operator==(const Run&) const = default;
};

/// One sample, or the sum of several that are alike.
struct Sample {
    EventId event = 0;
    RunId run = 0;
    ThreadId thread = unknown_thread;
    u32 cpu = no_cpu;
    StackId stack = empty_stack;
    /// Microseconds from the start of the recording.
    u64 time = 0;
    double count = 1;
    double weight = 0;

    bool operator==(const Sample&) const = default;
};

struct Losses {
    /// Samples that found the kernel's ring full.
    u64 in_kernel = 0;
    /// Samples that the recorder had no memory for.
    u64 dropped = 0;
    /// Samples whose stack copy was shortened to save memory.
    u64 shortened = 0;
    /// Times that the kernel paused sampling.
    u64 throttles = 0;
    /// Records about processes and mappings.
    u64 process_records = 0;
    u64 calls = 0;

    [[nodiscard]] u64 samples() const { return in_kernel + dropped; }
    bool operator==(const Losses&) const = default;
};

/// Where part of a profile came from. kprof-trace(5) lists the facts.
struct Origin {
    std::string source;
    std::string format;
    std::map<std::string, std::string> facts;

    [[nodiscard]] std::string fact(const std::string& key) const;
};

/// What every reader produces and every view consumes. Tables refer to one another by index, and only grow.
struct Profile {
    std::vector<Image> images{Image{}};
    std::vector<Function> functions{Function{}, Function{unknown_image, "[cut]", no_address}};
    std::vector<std::string> source_files{""};
    std::vector<Frame> frames{Frame{}, Frame{.function = cut_function}};
    std::vector<StackNode> stacks{StackNode{}};
    std::vector<Thread> threads{Thread{}};
    std::vector<Event> events;
    std::vector<Run> runs;

    std::vector<Sample> samples;
    std::vector<Sample> calls;

    std::vector<Origin> origins;
    Losses losses;
    /// What the reader should know before trusting the figures. These travel with a trace.
    std::vector<std::string> warnings;
    bool complete = true;
    bool has_times = true;
    bool counts_calls = false;

    [[nodiscard]] const Function& function_of(FrameId frame) const { return functions[frames[frame].function]; }
    [[nodiscard]] const Image& image_of(FrameId frame) const { return images[function_of(frame).image]; }
    [[nodiscard]] FrameId leaf(StackId stack) const { return stacks[stack].frame; }

    /// Replaces the content of `frames` with those of the stack, outermost first.
    void unfold(StackId stack, std::vector<FrameId>& unfolded) const;
    /// For each stack, whether it fails to reach its root.
    [[nodiscard]] std::vector<bool> cut_stacks() const;
    /// Adds a warning unless it is there already.
    void warn(const std::string& warning);
    /// The warnings, and a sentence for each kind of loss.
    [[nodiscard]] std::vector<std::string> caveats() const;
};

}  // namespace kprof
