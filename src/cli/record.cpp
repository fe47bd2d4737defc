#include <unistd.h>

#include "base/clock.hpp"
#include "base/output_file.hpp"
#include "cli/record_options.hpp"
#include "events/permissions.hpp"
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
                          "kprof record --wall -- make -j4"},
                         true}) {
        add_text('o', "output", "FILE",
                 "Where to write (default: kprof.data); an existing FILE becomes FILE.old\nThat happens only once "
                 "recording has begun. Devices and pipes are written to as they are. With `-` the trace goes to "
                 "standard output, and the command's own output to standard error.",
                 path_);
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
        add_sampling_options(*this, options_);
    }

    [[nodiscard]] int exit_code_for(const Error& error) const override { return exit_code_of_recording(error); }

private:
    struct Result {
        record::RunResult last;
        record::Summary summary;
        u64 size = 0;
    };

    static constexpr const char* what_is_left = "; what was recorded before that can still be read";

    int run(const std::vector<std::string>& command) override {
        options_.command = command;
        if (command.empty() && options_.scope.is_command())
            fail("there is nothing to record; give a command, as in `kprof record -- ./app`, or -a or -p");
        if (command.empty() && options_.repeat > 1) fail("--repeat needs a command");
        const std::optional<Result> result = record_all();
        if (!result) return exit_code::record_failure;
        if (!quiet_) summarise(result->summary, result->last, result->size);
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
        OutputFile file(path_, console_.is_interrupted);
        record::TraceRecording recording(setup, [&file](Bytes chunk) { file.write(chunk); });
        Result result{.last = record_series(*recording, state, file)};
        try {
            if (!result.last.told_of_failure) result.summary = recording->finish();
        } catch (const std::exception& error) {
            console_.say(describe(error) + what_is_left);
        }
        if (recording->has_failed()) return std::nullopt;
        constexpr size_t noticeable = 20;
        if (!quiet_ && recording->probe_count() >= noticeable)
            console_.say(fmt::format("waiting for the kernel to remove {} probes", recording->probe_count()));
        result.size = file.size();
        path_ = file.final_path();
        return result;
    }

    record::RunResult record_series(record::Recording& recording, const record::OwnProcess& state, OutputFile& file) {
        const u64 start = monotonic_time();
        bool has_started = false;
        record::RunSettings settings{
            .deadline = options_.duration != 0 ? start + options_.delay + options_.duration : 0,
            .streams = {.output = path_ == "-" ? STDERR_FILENO : -1}};
        settings.started = [&] {
            file.publish(OutputFile::Previous::keep_as_old);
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

    void summarise_stacks(const record::Summary& summary) {
        const collect::CollectedCounts& counts = summary.counts;
        const auto cut = static_cast<double>(counts.stacks.all_cut());
        if (cut == 0) return;
        const CutReason reason = counts.stacks.commonest();
        const u64 such = counts.stacks.cut[static_cast<size_t>(reason)];
        const bool copies = options_.request.call_graph == events::CallGraph::dwarf;
        const double percent = 100 * cut / static_cast<double>(counts.samples);
        // That has a warning, with a remedy that helps.
        const bool is_of_short_copy =
            copies && reason == CutReason::copy_size && summary.stack_bytes < options_.request.stack_bytes;
        const std::string remedy = percent < 1 || is_of_short_copy
                                       ? ""
                                       : counts.stacks.remedy(reason, copies ? options_.request.stack_bytes : 0);
        console_.say(
            fmt::format("{} ({:.1f}%) cut short of the root, {}{}{}{}", count_of(cut, "stack"), percent,
                        such == counts.stacks.all_cut() ? "" : format_count(static_cast<double>(such)) + " of them ",
                        text_of(reason).phrase, remedy.empty() ? "" : "; ", remedy));
    }

    /// From a hundredth on there is a warning.
    void summarise_python(const collect::CollectedCounts& counts) {
        const u64 unnamed = counts.python.unnamed();
        if (unnamed != 0 && unnamed * 100 < counts.samples && counts.python[collect::PythonOutcome::named] != 0)
            console_.say(fmt::format("{} ({:.1f}%) in Python left with native frames alone",
                                     count_of(static_cast<double>(unnamed), "sample"),
                                     100 * static_cast<double>(unnamed) / static_cast<double>(counts.samples)));
    }

    void summarise(const record::Summary& summary, const record::RunResult& last, u64 size) {
        std::vector<std::string> parts;
        for (const Event& event : summary.events) {
            if (event.kind == EventKind::elapsed) {
                parts.emplace_back("and elapsed time (`report -e wall`)");
                continue;
            }
            if (event.kind == EventKind::timed)
                parts.push_back(count_of(event.samples, "timed call") + " (`report --view calls`)");
            if (event.kind == EventKind::unpaired && event.samples > 0)
                parts.push_back(count_of(event.samples, "unpaired call"));
            if (event.kind == EventKind::timed || (!event.is_cost() && event.kind != EventKind::counted)) continue;
            parts.push_back(!event.is_cost() ? count_of(event.samples, "call")
                                             : fmt::format("{} of {}{}", count_of(event.samples, "sample"), event.name,
                                                           event.kernel ? "" : " (user space only)"));
        }
        console_.say(
            fmt::format("recorded {} in {} ({})", join(parts, ", "), path_, format_size(static_cast<double>(size))));
        if (options_.delay != 0 && summary.counts.samples == 0)
            console_.warn("nothing was sampled after the delay; lower -D if the command ends sooner");
        if (last.timed_out && !options_.command.empty())
            console_.say(
                fmt::format("--duration cut the command off{}", options_.repeat > 1 ? ", which ended the series" : ""));
        if (last.status != 0 && options_.repeat > 1)
            console_.warn(fmt::format("the series ended at a run that failed with status {}", last.status));
        summarise_stacks(summary);
        summarise_python(summary.counts);
        console_.warn(summary.caveats);
        if (last.cramped && (summary.lost != 0 || options_.request.ring_pages != 0))
            console_.warn("the locked-memory limit kept the buffers small; " + events::locked_memory_remedy());
    }

    record::Options options_;
    std::string path_ = "kprof.data";
    bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Verb> make_record(Console& console) { return std::make_unique<Record>(console); }

}  // namespace kprof::cli
