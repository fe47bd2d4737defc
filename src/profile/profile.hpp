#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "profile/account.hpp"
#include "profile/arguments.hpp"
#include "profile/code.hpp"
#include "profile/contexts.hpp"
#include "profile/spreads.hpp"
#include "profile/waits.hpp"

namespace kprof {

using StackId = u32;
using ThreadId = u32;
using EventId = u32;
using RunId = u32;
using FieldsId = u32;

/// Entries that every profile starts with.
constexpr ImageId unknown_image = 0;
constexpr FunctionId unknown_function = 0;
constexpr FunctionId cut_function = 1;
constexpr FrameId unknown_frame = 0;
/// Stands in for the missing outer frames of a stack. Other frames of its function do too, and say why.
constexpr FrameId cut_frame = 1;
constexpr StackId empty_stack = 0;
constexpr ThreadId unknown_thread = 0;

constexpr u32 no_cpu = ~u32{0};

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

    /// For where every thread needs a process: some inputs give only the thread's id.
    [[nodiscard]] i32 pid_or_tid() const { return pid >= 0 ? pid : tid; }
    auto operator<=>(const Thread&) const = default;  // NOLINT(modernize-use-nullptr): it sees the implicit 0
};

/// What an event's samples are. Traces store these values.
enum class EventKind : u8 {
    sampled,        ///< A moment, weighted by what passed since the one before.
    waiting,        ///< A stretch in which a thread didn't run: stamped with its start, weighted by its nanoseconds.
    counted,        ///< Calls, all of them rather than a sample. The stack is the caller and the callee.
    timed,          ///< One call: stamped with its start, weighted by its nanoseconds. No window divides it.
    elapsed,        ///< A share of the time on the clock, in nanoseconds: stamped with its start.
    unpaired,       ///< A call whose entry or return wasn't seen. The stack is its function.
    recursion,      ///< Beside a timed call: the nanoseconds of it that other timed calls of its function took.
    unknown = 127,  ///< From a newer kprof.
};

std::string_view name_of(EventKind kind);

struct Sample;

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
    EventKind kind = EventKind::sampled;
    /// It is a difference, such as the memory in use at the end of a stretch less that at its start.
    bool has_negative_weights = false;
    /// The sum of the squares of the samples' weights.
    double squared_weight = 0;
    /// Of merged traces: the runs of those that don't have this event.
    size_t absent_runs = 0;
    /// What the kernel kept of a tracepoint, in its own grammar.
    std::string filter;
    /// Of the time, in which it had a hardware counter. Its weights are scaled up to stand for the rest.
    double running_share = 1;

    static Event counted_calls() { return {.name = "calls", .unit = "count", .kind = EventKind::counted}; }

    static Event timed_calls() { return {.name = "call-time", .unit = "nanoseconds", .kind = EventKind::timed}; }
    static Event unpaired_calls() { return {.name = "unpaired", .unit = "count", .kind = EventKind::unpaired}; }
    static Event recursion_in_calls() {
        return {.name = "recursion", .unit = "nanoseconds", .kind = EventKind::recursion};
    }

    /// To its totals.
    void add(const Sample& sample);

    /// What tells of calls, but for their times, stands beside the cost of another event and is no cost itself.
    [[nodiscard]] bool is_cost() const {
        return kind != EventKind::counted && kind != EventKind::unpaired && kind != EventKind::recursion;
    }
    [[nodiscard]] bool has_waits() const { return kind == EventKind::waiting || kind == EventKind::elapsed; }
    /// Its weights are measured by a clock, not estimated from a number of samples.
    [[nodiscard]] bool is_measured() const { return has_waits() || kind == EventKind::timed; }
    [[nodiscard]] bool is_scaled() const { return running_share < 1; }
    /// Rounded down, so that it is 100 only if nothing was scaled.
    [[nodiscard]] double running_percent() const { return std::floor(running_share * 1000) / 10; }
    /// A clause to follow its name, which is empty unless it is scaled.
    [[nodiscard]] std::string describe_scaling() const;
    [[nodiscard]] bool is_time() const { return unit == "nanoseconds"; }
    /// Its samples are spread evenly over the time on a CPU.
    [[nodiscard]] bool follows_cpu_time() const {
        return kind == EventKind::sampled && (is_time() || unit == "cycles");
    }
    /// The variance that counting gives a sum of weights, over that sum. It exceeds the mean weight where the kernel
    /// varies the period to keep a frequency.
    [[nodiscard]] double counting_period() const {
        return frequency != 0 && squared_weight > 0 ? squared_weight / weight : weight / samples;
    }
    bool operator==(const Event&) const = default;
};

/// One execution of the command, or one stretch of recording. Times are in nanoseconds.
struct Run {
    /// How a run of a series was made. Traces store these values.
    enum class Manner : u8 {
        alone,
        together,   ///< At once with the other side's, on one CPU: its duration means nothing.
        for_waits,  ///< Alone, and only to see where it waits: recording that slows it.
    };

    /// What a command did that was mostly off the CPU.
    enum class Absence : u8 { unknown, asleep, waiting_for_cpu };
    /// That is, on one for less than this share of its duration.
    static constexpr double least_presence = 0.4;

    u64 unix_start = 0;
    u64 duration = 0;
    /// As a shell reports it.
    u32 status = 0;
    bool failed = false;
    /// What the kernel accounted to the command and all its descendants, where the samples are of that alone.
    std::optional<u64> user_time;
    std::optional<u64> system_time;
    /// Runs that were interleaved with one another share a series, and neighbours in it a round.
    u64 series = 0;
    u64 round = 0;
    /// The command was still running when the recording's time was up.
    bool cut_off = false;
    /// The Unix time from which its samples' times count; 0 if unknown.
    u64 epoch = 0;
    std::optional<Account> account;
    /// In bytes: the peak resident size of the command's largest process.
    std::optional<u64> peak_memory;
    /// The command may have been smaller, since the kernel counts in the process that started it.
    bool peak_is_bound = false;
    Manner manner = Manner::alone;
    /// The profile's events of waiting were not recorded in this run.
    bool lacks_waits = false;
    /// Its series went on until the verdict was sure, which the verdict must allow for.
    bool is_open_ended = false;
    Absence absence = Absence::unknown;
    /// For how long no thread ran, one did, two did, and so on. Only beside the event `wall`.
    std::vector<u64> time_by_threads;

    [[nodiscard]] bool recorded(const Event& event) const { return !lacks_waits || !event.has_waits(); }
    [[nodiscard]] std::optional<u64> cpu_time() const {
        return user_time ? std::optional(*user_time + system_time.value_or(0)) : std::nullopt;
    }
    [[nodiscard]] bool is_mostly_absent() const {
        return static_cast<double>(cpu_time().value_or(duration)) < least_presence * static_cast<double>(duration);
    }

    bool operator==(const Run&) const = default;
};

std::string_view name_of(Run::Manner manner);

/// A process, as the last program that it ran. Times are in microseconds, like those of samples.
struct ProcessLife {
    RunId run = 0;
    i32 pid = -1;
    i32 parent = -1;
    std::string comm;
    /// Nothing if they couldn't be read, or weren't to be kept.
    Arguments arguments;
    u64 start = 0;
    u64 end = 0;
    /// For which its own threads ran.
    u64 cpu_time = 0;
    /// It was there before the run, or still there after it.
    bool began_earlier = false;
    bool ended_later = false;

    bool operator==(const ProcessLife&) const = default;
};

/// One sample, or the sum of several that are alike.
struct Sample {
    EventId event = 0;
    RunId run = 0;
    ThreadId thread = unknown_thread;
    u32 cpu = no_cpu;
    StackId stack = empty_stack;
    /// Set only by a selection that was asked what its waits are for.
    WaitCause wait = WaitCause::none;
    /// Set once the profile has its names.
    Context context = Context::task;
    /// Microseconds from the start of the recording.
    u64 time = 0;
    double count = 1;
    double weight = 0;
    FieldsId fields = 0;
    /// If not 0, it is a sum over several runs like `run`; see Spreads.
    u32 spread = 0;

    /// In microseconds, rounded up.
    [[nodiscard]] u64 end(const Event& of) const;
    bool operator==(const Sample&) const = default;
};

/// A stretch of time, in microseconds from the start of the recording.
struct Window {
    u64 from = 0;
    u64 until = ~u64{0};

    /// The part of the sample that lies inside, if any does.
    [[nodiscard]] std::optional<Sample> clip(const Sample& sample, const Event& event) const;
    bool operator==(const Window&) const = default;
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
    /// Samples in Python code that have only their native frames.
    u64 python_frames = 0;
    /// Precise samples that the processor dropped.
    u64 in_hardware = 0;

    static constexpr std::array counters{&Losses::in_kernel,     &Losses::dropped,         &Losses::shortened,
                                         &Losses::throttles,     &Losses::process_records, &Losses::calls,
                                         &Losses::python_frames, &Losses::in_hardware};

    [[nodiscard]] u64 samples() const { return in_kernel + dropped + in_hardware; }
    bool operator==(const Losses&) const = default;
};

/// Where part of a profile came from. kprof-trace(5) lists the facts.
struct Origin {
    std::string source;
    std::string format;
    std::map<std::string, std::string> facts;

    [[nodiscard]] std::string fact(const std::string& key) const;
};

/// What every reader produces and every view consumes. Tables refer to one another by index. It changes while it is
/// recorded, read and named, and is const from then on.
struct Profile {
    std::vector<Image> images{Image{}};
    std::vector<Function> functions{Function{}, Function{unknown_image, "[cut]", no_address}};
    std::vector<std::string> source_files{""};
    std::vector<Frame> frames{Frame{}, Frame{.function = cut_function}};
    std::vector<StackNode> stacks{StackNode{}};
    std::vector<Thread> threads{Thread{}};
    std::vector<Event> events;
    std::vector<Run> runs;
    std::vector<ProcessLife> processes;

    std::vector<Sample> samples;
    /// Whether reading summed alike samples, which then have no times, and the stretch that it took them from.
    bool summed = false;
    Window window;
    /// Between the parts of a run that was joined from several.
    std::vector<Window> pauses;

    std::vector<Origin> origins;
    Losses losses;
    /// About the data itself. These travel with a trace.
    Diagnostics warnings;
    bool complete = true;
    bool has_times = true;

    /// Of tracepoints; see fields.hpp.
    std::vector<std::string> field_sets{""};
    std::vector<RunningCode> running_code;
    std::shared_ptr<const Spreads> spreads;

    [[nodiscard]] const Function& function_of(FrameId frame) const { return functions[frames[frame].function]; }
    [[nodiscard]] const Image& image_of(FrameId frame) const { return images[function_of(frame).image]; }
    [[nodiscard]] FrameId leaf(StackId stack) const { return stacks[stack].frame; }
    [[nodiscard]] bool is_cut(FrameId frame) const { return frames[frame].function == cut_function; }
    [[nodiscard]] bool is_python(FrameId frame) const { return image_of(frame).kind == ImageKind::python; }
    [[nodiscard]] bool has_python() const;

    /// A copy of all but those two, which are the largest by far.
    [[nodiscard]] Profile without_stacks_and_samples() const;

    /// Replaces the content of `frames` with those of the stack, outermost first.
    void unfold(StackId stack, std::vector<FrameId>& unfolded) const;
    /// For each stack that fails to reach its root, the innermost reason.
    [[nodiscard]] std::vector<std::optional<CutReason>> cut_stacks() const;
    [[nodiscard]] bool has_event(EventKind kind) const;
    /// Advice must then name options that `diff` has.
    [[nodiscard]] bool is_from_diff() const;
    /// Its runs are then the parts of `record --rotate`, through which processes live on.
    [[nodiscard]] bool is_of_parts() const;
    [[nodiscard]] bool counts_calls() const { return has_event(EventKind::counted); }
    [[nodiscard]] bool times_calls() const { return has_event(EventKind::timed); }
    [[nodiscard]] bool has_unpaired_calls() const;
    /// The warnings, and one for each kind of loss and of missed time. `to_supply` says how to give the file of an
    /// image without names.
    [[nodiscard]] Diagnostics caveats(const std::function<std::string(ImageId)>& to_supply = nullptr) const;
};

}  // namespace kprof
