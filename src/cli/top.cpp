#include <future>

#include "base/clock.hpp"
#include "base/output_file.hpp"
#include "cli/query_options.hpp"
#include "cli/record_options.hpp"
#include "cli/screen.hpp"
#include "cli/top_tables.hpp"
#include "events/permissions.hpp"
#include "record/facts.hpp"
#include "record/output_tail.hpp"
#include "record/record_run.hpp"

namespace kprof::cli {
namespace {

class Top : public Verb {
public:
    explicit Top(Console& console)
        : Verb(console, {"top",
                         "Show live where the time goes, in the whole system, running processes or a command",
                         {"[OPTIONS] [-p PIDS | -t TIDS | -C CPUS | -G CGROUP]", "[OPTIONS] -- COMMAND [ARG...]"},
                         {"sudo kprof top", "kprof top -p 1234 --view flame", "kprof top -- ./app",
                          "sudo kprof top -G system.slice/redis.service --format json --iterations 60"},
                         true}) {
        using Word = const std::string&;
        add({'d', "delay", "SECONDS", "The time from one update to the next (default: 1)",
             [this](Word word) { delay_ = stretch(word); }});
        add({0, "window", "SECONDS", "How long a sample counts (default: ten times the delay)",
             [this](Word word) { window_ = stretch(word); }});
        add_flag('z', "zero", "Show at each update only what is new since the last", shows_only_new_);
        add({0, "iterations", "N", "End after N updates",
             [this](Word word) { tables_.iterations = positive_number(word); }});
        add_duration_option(*this, options_);
        add_text('o', "output", "FILE",
                 "Also keep the whole recording as a trace; an existing FILE becomes FILE.old\nMemory then grows with "
                 "the number of distinct stacks, as it does in kprof-record(1).",
                 path_);
        add_view_choice(*this, start_);
        add_flag(0, "stdio", "Print a table at each update, as without a terminal", prints_);
        add_choice<views::Audience>(
            "format", "The form of those tables (default: text); json prints a report on each line",
            {{"text", views::Audience::people}, {"json", views::Audience::programs}}, tables_.options.audience);
        add({0, "percent-limit", "PCT", "Hide their smaller rows, and say how much was hidden (default for text: 0.5)",
             [this](Word word) { tables_.options.limit = percentage(word); }});
        add_source_map_option(*this, source_map_);
        begin_group({"Selecting samples", "kprof-report"});
        add_stack_options(*this, start_.query);
        add_flag(0, "full-names", "Don't shorten C++ and Rust names", start_.query.code.full_names);
        add_sampling_options(*this, options_, Sampling::live);
    }

    [[nodiscard]] int exit_code_for(const Error& error) const override { return exit_code_of_recording(error); }

private:
    static u64 stretch(const std::string& word) {
        if (seconds(word) < 0.05) fail("it must be at least 0.05");
        return static_cast<u64>(std::llround(seconds(word) * 1e9));
    }

    int run(const std::vector<std::string>& command) override {
        options_.command = command;
        const bool is_by_default = command.empty() && options_.scope.is_command();
        options_.scope.whole_system |= is_by_default;
        if (shows_only_new_ && window_) fail("--zero and --window both say how long a sample counts; give one of them");
        if (path_ == "-") fail("standard output is for the live view; give -o a file");
        prints_ = prints_ || !tables_.options.for_people() || isatty(STDOUT_FILENO) == 0;
        if (const std::string obstacle = prints_ ? "" : tui::Terminal::prepare(stdout); !obstacle.empty()) {
            console_.say("printing tables, since " + obstacle);
            prints_ = true;
        }
        feed_.emplace();
        if (prints_) settle_tables();
        if (!prints_ && !command.empty()) output_.emplace();

        const record::RunResult result = record_and_show(is_by_default);
        if (viewer_.valid()) viewer_.get();
        if (output_ && output_->bytes_dropped() != 0)
            console_.say(fmt::format("the first {} of the command's output are left out",
                                     format_size(static_cast<double>(output_->bytes_dropped()))));
        if (output_) console_.print(output_->text(), Console::Paging::never);
        console_.warn(caveats_);
        if (result.timed_out && !command.empty())
            console_.say(fmt::format("ended {}, which was still running", command.front()));
        if (!path_.empty()) console_.say(fmt::format("the whole recording is in {}", path_));
        return static_cast<int>(result.status);
    }

    void settle_tables() {
        using analysis::SortKey;
        using tui::View;
        tables_.query = start_.query;
        tables_.as_tree = start_.view == View::tree || start_.view == View::flame;
        tables_.options.children = start_.by_total;
        if (start_.view == View::threads) tables_.options.keys = {SortKey::comm, SortKey::pid, SortKey::tid};
        if (start_.view == View::images) tables_.options.keys = {SortKey::image};
        if (tables_.options.for_people() && !tables_.options.limit) tables_.options.limit = 0.5;
    }

    record::Setup prepare(bool is_by_default) {
        try {
            record::Setup setup = prepare_recording(options_, console_);
            const auto is_of_waits = [](const events::EventSpec& spec) { return spec.role == events::Role::off_cpu; };
            if (std::any_of(setup.plan.events.begin(), setup.plan.events.end(), is_of_waits))
                fail("a wait is known only once it has ended, so top has no waits; use `kprof record --wall`");
            return setup;
        } catch (const Error& error) {
            if (!is_by_default || events::try_access(events::Access::whole_system) == 0 ||
                events::try_access(events::Access::user_space) != 0)
                throw;
            fail("{}\nYour own programs need neither: `kprof top -p PID`, or `kprof top -- COMMAND`.", error.what());
        }
    }

    [[nodiscard]] bool has_viewer_ended() const {
        return viewer_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    }

    void take_output() {
        if (output_ && output_->drain()) feed_->set_output(output_->text());
    }

    /// The viewer may go on afterwards.
    record::RunResult record_and_show(bool is_by_default) {
        const record::OwnProcess state;
        const record::Setup setup = prepare(is_by_default);
        std::optional<OutputFile> file;
        if (!path_.empty()) file.emplace(path_, [&state] { return state.was_interrupted(); });
        const auto length = shows_only_new_ ? std::nullopt : std::optional(window_.value_or(10 * delay_) / microsecond);
        record::LiveRecording live(setup, length,
                                   file ? [&file](Bytes chunk) { file->write(chunk); } : trace::Writer::Output());
        const auto deliver = [this](record::Snapshot snapshot) { feed_->deliver(std::move(snapshot)); };

        const u64 start = monotonic_time();
        // An empty screen should not last, unless its updates are counted.
        u64 due = start + (prints_ || tables_.iterations != 0 ? delay_ : std::min(delay_, 300 * millisecond));
        record::RunSettings settings{
            .deadline = options_.duration != 0 ? start + options_.duration : 0,
            .streams = output_ ? output_->streams() : record::Workload::Streams{.output = STDERR_FILENO}};
        u64 last_tick = 0;
        settings.started = [&] {
            last_tick = monotonic_time();
            if (output_) feed_->set_output("");
            if (file) file->publish(OutputFile::Previous::keep_as_old);
            viewer_ = std::async(std::launch::async,
                                 [this, trace = path_, empty = record::describe_recording(setup.options, setup.plan)] {
                                     show(empty, trace);
                                 });
        };
        std::optional<u64> interrupted;
        settings.tick = [&](record::RunSampler& sampler) {
            const u64 now = monotonic_time();
            if (now - std::exchange(last_tick, now) > second) live.note_stop();
            take_output();
            if (!prints_ && !interrupted && state.was_interrupted()) {
                interrupted = now;
                feed_->dismiss();
            }
            const bool zeroes = feed_->take_zero_request();
            if (now >= due || zeroes) live->release_held_samples(sampler.events());
            if (zeroes) live.zero(sampler.meter().usage_so_far());
            if (now >= due || zeroes) live.take_snapshot(sampler.meter().usage_so_far(), deliver);
            if (now >= due) due += ((now - due) / delay_ + 1) * delay_;
        };
        // A command gets a moment to act on a signal by itself.
        settings.has_had_enough = [&] {
            return live->has_failed() ||
                   (interrupted ? monotonic_time() > *interrupted + 2 * second : has_viewer_ended());
        };
        try {
            const record::RunResult result = record::record_run(*live, state, settings);
            live->wait();
            take_output();
            if (!has_viewer_ended()) live.take_snapshot(std::nullopt, deliver);
            caveats_ = live->finish().caveats;
            if (file) path_ = file->final_path();
            const bool stays = !prints_ && result.signal == 0 && !result.timed_out;
            feed_->end(options_.command.empty() ? "the target has ended"
                                                : fmt::format("ended with status {}", result.status));
            if (!stays) feed_->dismiss();
            return result;
        } catch (...) {
            feed_->dismiss();
            if (viewer_.valid()) viewer_.wait();
            throw;
        }
    }

    void show(const Profile& empty, const std::string& trace) {
        // Drawing must not take the recorder's place ahead of what is recorded.
        setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), usual_priority_);
        formats::LoadOptions files;
        if (!options_.vmlinux.empty()) files.files.kernels = {options_.vmlinux};
        files.files.guests = options_.guests;
        files.files.search.debuginfod = std::make_shared<binary::Debuginfod>(console_);
        auto loaded = std::make_unique<inputs::LoadedProfile>(empty, files, start_.query.code);
        if (prints_) {
            tables_.options.width = console_.style().width;
            return tables_.print(console_, *feed_, *loaded);
        }
        tui::ProfileSource source(std::move(loaded), false);
        source.spelling.options = spell_reading(start_.query.code, files);
        source.source_map = source_map_;
        const std::string title = options_.scope.is_command() ? std::string(base_name(options_.command.front()))
                                                              : record::describe_scope(options_.scope);
        run_browser(console_, source,
                    {.title = title, .start = start_, .live = {{*feed_, source, tables_.iterations, trace}}});
    }

    record::Options options_;
    u64 delay_ = second;
    std::optional<u64> window_;
    std::string path_;
    bool shows_only_new_ = false;
    bool prints_ = false;
    tui::Place start_;
    symbolize::Sources::Map source_map_;
    TopTables tables_;

    int usual_priority_ = getpriority(PRIO_PROCESS, 0);
    std::optional<record::OutputTail> output_;
    std::optional<tui::Feed> feed_;
    std::future<void> viewer_;
    /// Of the whole recording.
    Diagnostics caveats_;
};

}  // namespace

std::unique_ptr<Verb> make_top(Console& console) { return std::make_unique<Top>(console); }

}  // namespace kprof::cli
