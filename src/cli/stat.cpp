#include <unistd.h>

#include "base/output_file.hpp"
#include "cli/record_options.hpp"
#include "count/output.hpp"
#include "count/plan.hpp"
#include "count/runs.hpp"

namespace kprof::cli {
namespace {

class Stat : public Verb {
public:
    explicit Stat(Console& console)
        : Verb(console, {"stat",
                         "Count the time, memory and events of a command, running processes or the whole system",
                         {"[OPTIONS] -- COMMAND [ARG...]",
                          "[OPTIONS] -a | -p PIDS | -t TIDS | -C CPUS | -G CGROUP [-- COMMAND [ARG...]]"},
                         {"kprof stat -- ./app", "kprof stat --repeat 10 --format json -o counts.json -- ./app",
                          "kprof stat -e '{cycles,instructions}' -p 1234 --duration 5"},
                         true}) {
        add({'e', "event", "EVENTS",
             "The events to count; repeatable or comma-separated, with {braces} around a group (default: switches, "
             "faults, cycles, instructions and branches)\nThey are spelled as under EVENTS in kprof-record(1).",
             [this](const std::string& word) { options_.request.events.push_back(word); }});
        add_flag('d', "detailed", "Also count the accesses and misses of the caches", detailed_);
        add({'r', "repeat", "N",
             "Run COMMAND N times, and show the means and their spread\nA run that fails ends the series. It is left "
             "out of the figures, unless it was the first.",
             [this](const std::string& word) { options_.repeat = positive_number(word, 1'000'000); }});
        add_duration_option(*this, options_);
        add_choice<bool>("format", "The form of the output (default: text)", {{"text", false}, {"json", true}}, json_);
        add_text('o', "output", "FILE", "Where to write, or - for standard output (default: standard error)", path_);
        add_target_options(*this, options_);
    }

    [[nodiscard]] int exit_code_for(const Error& error) const override { return exit_code_of_recording(error); }

private:
    int run(const std::vector<std::string>& command) override {
        options_.command = command;
        const record::Scope& scope = options_.scope;
        if (command.empty() && scope.is_command())
            fail("there is nothing to count; give a command, as in `kprof stat -- ./app`, or -a or -p");
        if (command.empty() && options_.repeat > 1) fail("--repeat needs a command");
        require_one_target(scope);
        if (!scope.pids.empty() && !scope.tids.empty())
            fail("-p takes in new threads and children, and -t none; give one of them");
        if (scope.attaches() && !scope.cpus.empty()) fail("-p and -t count on every CPU; leave out -C");

        std::vector<count::Counter> counters = count::plan_counters(options_, detailed_);
        // A place that can't be written to should be found out before the runs.
        std::optional<OutputFile> file;
        if (!path_.empty() && path_ != "-") file.emplace(path_);
        const count::Counts counts = count::count_runs(options_, std::move(counters), record::OwnProcess());

        const render::Style style =
            file ? render::Style() : console_.style(path_.empty() ? STDERR_FILENO : STDOUT_FILENO);
        const std::string result = json_ ? count::counts_json(counts) : count::counts_text(counts, style);
        if (file) {
            file->write(result);
            file->publish();
        } else if (path_ == "-") {
            console_.print(result, Console::Paging::never);
        } else {
            console_.print_aside(result);
        }
        // JSON has them, and must be all that kprof writes to its stream.
        if (!json_ || !path_.empty()) console_.warn(counts.warnings);
        return static_cast<int>(counts.status);
    }

    record::Options options_;
    bool detailed_ = false;
    bool json_ = false;
    std::string path_;
};

}  // namespace

std::unique_ptr<Verb> make_stat(Console& console) { return std::make_unique<Stat>(console); }

}  // namespace kprof::cli
