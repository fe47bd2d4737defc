#include <unistd.h>

#include "base/clock.hpp"
#include "base/output_file.hpp"
#include "cli/record_options.hpp"
#include "cli/record_summary.hpp"
#include "parts/caretaker.hpp"
#include "parts/recording_in_parts.hpp"
#include "record/record_run.hpp"
#include "record/trace_recording.hpp"

namespace kprof::cli {
namespace {

/// While signals are blocked, the console must ask for them. Afterwards it remembers whether one came.
class Listening {
public:
    Listening(Console& console, const record::OwnProcess& state) : console_(console) {
        console.is_interrupted = [&state] { return state.was_interrupted(); };
    }
    Listening(const Listening&) = delete;
    Listening& operator=(const Listening&) = delete;
    ~Listening() {
        console_.is_interrupted = [was = console_.is_interrupted()] { return was; };
    }

private:
    Console& console_;
};

class Record : public Verb {
public:
    explicit Record(Console& console)
        : Verb(console, {"record",
                         "Sample a command, running processes or the whole system, with whole stacks",
                         {"[OPTIONS] -- COMMAND [ARG...]",
                          "[OPTIONS] -a | -p PIDS | -t TIDS | -C CPUS | -G CGROUP [-- COMMAND [ARG...]]"},
                         {"kprof record -- ./app --size 100", "kprof record --repeat 5 -o before.kprof -- ./app",
                          "sudo kprof record -a --duration 10", "kprof record --off-cpu -p 1234",
                          "kprof record --wall -- make -j4",
                          "sudo kprof record -a -F 99 --rotate 60 --keep 1440 -o /var/lib/kprof"},
                         true}) {
        add({'o', "output", "FILE",
             "Where to write (default: kprof.data); an existing FILE becomes FILE.old\nThat happens only once "
             "recording has begun. Devices and pipes are written to as they are. With `-` the trace goes to "
             "standard output, and the command's own output to standard error.",
             [this](const std::string& word) { path_ = word; }});
        add({'D', "delay", "MS",
             "Let each run go for this many milliseconds before sampling it\nThe trace says so, and has no accounted "
             "CPU time. --duration counts from then.",
             [this](const std::string& word) {
                 options_.delay = word == "0" ? 0 : positive_number(word) * millisecond;
             }});
        add_duration_option(*this, options_);
        add({0, "repeat", "N",
             "Run COMMAND N times into one trace, each run kept apart\nkprof-diff(1) sees each run as one observation. "
             "A run that fails is marked so, and ends the series.",
             [this](const std::string& word) { options_.repeat = positive_number(word, 1'000'000); }});
        add_flag('q', "quiet", "Print no summary or progress\nThe warnings are still in the trace.", quiet_);
        add_rotation_options();
        add_sampling_options(*this, options_);
    }

    [[nodiscard]] int exit_code_for(const Error& error) const override { return exit_code_of_recording(error); }

private:
    struct Result {
        record::RunResult last;
        record::Summary summary;
        std::string path;
        u64 size = 0;
    };

    static constexpr const char* what_is_left = "; what was recorded before that can still be read";

    void add_rotation_options() {
        begin_group({"Always on", ""});
        add({0, "rotate", "SECONDS",
             "Make -o a folder, with a whole trace for each stretch of this length\nNo sample is lost between two "
             "parts, and "
             "memory stays level. It goes with none of --wall, --repeat and -D. See ALWAYS ON.",
             [this](const std::string& word) {
                 options_.part_length = static_cast<u64>(seconds(word) * 1e9);
                 if (options_.part_length < second / 10) fail("it must be at least 0.1");
             }});
        add({0, "keep", "N", "Delete the oldest parts beyond this many, also those of earlier recordings",
             [this](const std::string& word) { care_.keep = positive_number(word); }});
        add({0, "on-rotate", "COMMAND",
             "Run this through the shell for each finished part, whose path is in $KPROF_FILE",
             [this](const std::string& word) {
                 if (trim(care_.command = word).empty()) fail("the command is empty");
             }});
    }

    void check_rotation() const {
        if (options_.part_length == 0 && (care_.keep != 0 || !care_.command.empty()))
            fail("{} goes with --rotate", care_.keep != 0 ? "--keep" : "--on-rotate");
        if (options_.part_length == 0) return;
        if (path_.value_or("").empty() || path_ == "-") fail("--rotate needs a folder to write into; name one with -o");
        if (options_.repeat > 1 || options_.delay != 0) fail("--rotate goes with neither --repeat nor -D");
    }

    int run(const std::vector<std::string>& command) override {
        options_.command = command;
        if (command.empty() && options_.scope.is_command())
            fail("there is nothing to record; give a command, as in `kprof record -- ./app`, or -a or -p");
        if (command.empty() && options_.repeat > 1) fail("--repeat needs a command");
        check_rotation();
        const std::optional<Result> result = options_.part_length != 0 ? record_parts() : record_all();
        if (!result) return exit_code::record_failure;
        if (!quiet_ && options_.part_length == 0) summarise(*result);
        const std::vector<Event>& events = result->summary.events;
        const auto is_starved = [](const Event& event) { return event.running_share == 0; };
        if (result->summary.counts.samples == 0 && std::any_of(events.begin(), events.end(), is_starved)) {
            console_.say("nothing was recorded, for lack of a hardware counter");
            return exit_code::record_failure;
        }
        return static_cast<int>(result->last.status);
    }

    /// Nothing after a failure that has been reported.
    std::optional<Result> record_all() {
        const record::OwnProcess state;
        const Listening listening(console_, state);
        const record::Setup setup = prepare_recording(options_, console_);
        OutputFile file(path_.value_or("kprof.data"), console_.is_interrupted);
        record::TraceRecording recording(setup, [&file](Bytes chunk) { file.write(chunk); });
        std::optional<Result> result =
            record_to_end(*recording, state, {.started = [&file] { file.publish(OutputFile::Previous::keep_as_old); }});
        if (!result) return result;
        result->size = file.size();
        result->path = file.final_path();
        return result;
    }

    std::optional<Result> record_parts() {
        const parts::Caretaker caretaker(path_.value(), care_, console_);
        const record::OwnProcess state;
        const Listening listening(console_, state);
        const record::Setup setup = prepare_recording(options_, console_);
        if (setup.plan.timer_for_wall)
            fail("elapsed time is of a whole job, so --rotate can't divide it; use --off-cpu");
        const parts::Folder folder(path_.value());
        for (const std::string& path : folder.rescue(console_)) caretaker.take(path);
        if (care_.keep != 0) folder.make_room(care_.keep);
        // Standard error may stall, and the recording must not.
        record::Worker announcer({.follow_up = [] { return 0; }});
        parts::RecordingInParts recording(setup, folder, console_);
        bool has_started = false;
        record::RunSettings settings{.started = [&has_started] { has_started = true; }};
        settings.part_closed = [&](const record::Summary& summary) {
            caretaker.take(recording.last_closed().path);
            announcer.post([this, summary, part = recording.last_closed()] { announce_part(summary, part); });
        };
        std::optional<Result> result;
        try {
            result = record_to_end(*recording, state, settings);
        } catch (const std::exception&) {
            // That thread uses what is here.
            recording->wait();
            if (!has_started) recording.discard();
            throw;
        }
        if (result) {
            result->path = recording.last_closed().path;
            result->size = recording.last_closed().size;
            caretaker.take(result->path);
        }
        announcer.wait();
        if (result && !quiet_ && !result->path.empty()) summarise(*result);
        // The signal that ended the recording may have been sent more than once.
        while (state.next_signal()) {
        }
        caretaker.finish(state.signal_descriptor(), [&state] { return state.next_signal().has_value(); });
        return result;
    }

    void announce_part(const record::Summary& summary, const parts::RecordingInParts::Part& part) {
        if (quiet_ || part.path.empty()) return;
        console_.say(describe_trace(summary, part.path, part.size));
        console_.warn(summary.caveats);
    }

    void summarise(const Result& result) {
        console_.say(describe_trace(result.summary, result.path, result.size));
        describe_ending(console_, result.summary, result.last, options_);
    }

    std::optional<Result> record_to_end(record::Recording& recording, const record::OwnProcess& state,
                                        const record::RunSettings& settings) {
        Result result{.last = record_series(recording, state, settings)};
        try {
            if (!result.last.told_of_failure) result.summary = recording.finish();
        } catch (const std::exception& error) {
            console_.say(describe(error) + what_is_left);
        }
        if (recording.has_failed()) return std::nullopt;
        constexpr size_t noticeable = 20;
        if (!quiet_ && recording.probe_count() >= noticeable)
            console_.say(fmt::format("waiting for the kernel to remove {} probes", recording.probe_count()));
        return result;
    }

    record::RunResult record_series(record::Recording& recording, const record::OwnProcess& state,
                                    record::RunSettings settings) {
        const u64 start = monotonic_time();
        bool has_started = false;
        settings.deadline = options_.duration != 0 ? start + options_.delay + options_.duration : 0;
        settings.streams = {.output = path_ == "-" ? STDERR_FILENO : -1};
        settings.may_doze = true;
        settings.started = [&has_started, started = settings.started] {
            started();
            has_started = true;
        };
        settings.tick = [&](record::RunSampler& /*sampler*/) {
            show_progress(recording.samples_so_far(), monotonic_time() - start);
        };
        settings.failed = [&] {
            console_.say(fmt::format("{}{}\nThe recording has ended, and the command goes on.", recording.failure(),
                                     what_is_left));
        };
        record::RunResult result;
        for (u64 run = 0; run < options_.repeat && result.status == 0 && result.signal == 0 && !result.timed_out &&
                          !recording.has_failed();
             ++run) {
            try {
                result = record::record_run(recording, state, settings);
            } catch (const record::LaunchError&) {
                if (has_started) recording.finish();
                throw;
            }
        }
        return result;
    }

    void show_progress(u64 samples, u64 elapsed) {
        if (quiet_) return;
        const std::string activity =
            fmt::format("recording: {} in {} s", count_of(static_cast<double>(samples), "sample"), elapsed / second);
        if (!options_.command.empty()) return console_.progress_in_title(activity);
        console_.progress(
            activity + "; Ctrl-C ends it",
            options_.duration != 0 ? static_cast<double>(elapsed) / static_cast<double>(options_.duration) : -1);
    }

    record::Options options_;
    std::optional<std::string> path_;
    parts::Care care_;
    bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Verb> make_record(Console& console) { return std::make_unique<Record>(console); }

}  // namespace kprof::cli
