#include <unistd.h>

#include "cli/comparison_options.hpp"
#include "cli/query_options.hpp"
#include "events/event_parser.hpp"
#include "gate/run.hpp"
#include "render/diff.hpp"

namespace kprof::cli {
namespace {

constexpr const char* config_name = "kprof.toml";

/// The options of `diff` that mean something for a benchmark.
class BenchmarkOptions : public Verb {
public:
    BenchmarkOptions(Console& console, trial::Settings& settings) : Verb(console, {}) {
        for (Option& option : schedule_options(settings.schedule)) add(std::move(option));
        for (Option& option : judging_options(settings)) add(std::move(option));
        add_selection_options(*this, settings.query);
        add_name_options(*this, settings.query.code);
        settings.is_for_page = true;
    }

    [[nodiscard]] std::vector<gate::Key> keys() const {
        std::vector<gate::Key> keys;
        for (const Option& option : options()) {
            const bool is_of_one_run = option.name == "pid" || option.name == "tid" || option.name == "cpu";
            if (is_of_one_run) continue;
            keys.push_back({option.name, option.value.empty(), [option](const std::string& word) {
                                if (option.name == "event") events::parse_events(word, {});
                                option.apply(word);
                            }});
        }
        return keys;
    }

private:
    int run(const std::vector<std::string>& /*arguments*/) override { return exit_code::failure; }
};

class GateVerb : public Verb {
public:
    explicit GateVerb(Console& console)
        : Verb(console, {"gate",
                         "Build two git revisions and compare every benchmark; exits with 1 for a regression",
                         {"[OPTIONS] BASE [NEW]", "--init"},
                         {"kprof gate --init", "kprof gate origin/main", "kprof gate --bisect v1.4 HEAD"}}) {
        add_flag(0, "init", "Write a commented kprof.toml to start from", init_);
        add_text(
            0, "config", "FILE",
            "The build and the benchmarks (default: kprof.toml, here or at the top of the repository)\nThe one file "
            "serves both revisions.",
            config_);
        add_flag(0, "bisect", "After a regression, find the commit that it came with", bisects_);
        add_text('o', "output", "DIR", "Where the reports and the traces go (default: kprof-gate)", folder_);
        add_choice<bool>("format", "The form of the standard output (default: text)", {{"text", false}, {"json", true}},
                         as_json_);
        begin_group({"For every benchmark, whatever the file says", "kprof-diff"});
        for (Option& option : schedule_options(checked_.schedule)) add_override(std::move(option));
        for (Option& option : judging_options(checked_)) add_override(std::move(option));
    }

private:
    void add_override(Option option) {
        option.apply = [this, name = option.name, check = option.apply](const std::string& word) {
            check(word);
            overridden_.push_back(name);
            overrides_.push_back(word);
        };
        add(std::move(option));
    }

    int run(const std::vector<std::string>& arguments) override {
        require_consistent(overridden_);
        if (init_ && !arguments.empty()) fail("--init takes no revisions");
        if (!init_ && (arguments.empty() || arguments.size() > 2))
            fail("gate takes the git revision to compare with, such as `kprof gate main`, and perhaps a newer one");
        // Under a git hook these are set, and would lead the builds back to the user's repository.
        for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}) unsetenv(name);
        if (init_) return write_config();
        const diff::Suite suite = measure(arguments);
        console_.print(as_json_ ? render::suite_json(suite) : render::suite_text(suite, console_.style()),
                       Console::Paging::never);
        console_.say(fmt::format("comment.md, junit.xml, diff.html and the traces are in {}", folder_));
        return suite.fails() ? exit_code::regression : exit_code::done;
    }

    int write_config() {
        gate::Workshop workshop(console_);
        const std::string up = gate::try_git(workshop, "", {"rev-parse", "--show-cdup"}).value_or("");
        const std::string path = config_.empty() ? up + config_name : config_;
        gate::write_first_config(path);
        console_.say(fmt::format("wrote {}; put your build and benchmarks in it, and try `kprof gate HEAD`", path));
        return exit_code::done;
    }

    diff::Suite measure(const std::vector<std::string>& names) {
        gate::Workshop workshop(console_);
        gate::Results results(folder_);
        const gate::Repository repository(workshop);
        const gate::Config config = read_config(repository.top());
        const diff::Sides<diff::Revision> revisions{
            repository.resolve(names[0]), names.size() > 1 ? repository.resolve(names[1]) : repository.working_tree()};
        return gate::run_gate(workshop, repository, config, revisions, bisects_, results);
    }

    [[nodiscard]] gate::Config read_config(const std::string& top) const {
        const auto exists = [](const std::string& path) { return access(path.c_str(), F_OK) == 0; };
        const std::string path = !config_.empty()      ? config_
                                 : exists(config_name) ? config_name
                                                       : top + '/' + config_name;
        if (config_.empty() && !exists(path))
            fail("there is no {}; `kprof gate --init` writes one to start from", path);
        const auto keys_for = [this](trial::Settings& settings) { return BenchmarkOptions(console_, settings).keys(); };
        trial::Settings usual{.schedule = {.together = true}, .judging = {.judged = {true, true, true}}};
        usual.files.files.search.debuginfod = std::make_shared<binary::Debuginfod>(console_);
        gate::Config config = gate::read_config(path, usual, keys_for);
        for (gate::Benchmark& benchmark : config.benchmarks) {
            const std::vector<gate::Key> keys = keys_for(benchmark.settings);
            for (size_t i = 0; i < overrides_.size(); ++i) {
                std::find_if(keys.begin(), keys.end(), [&](const gate::Key& key) {
                    return key.name == overridden_[i];
                })->apply(overrides_[i]);
            }
        }
        return config;
    }

    bool init_ = false;
    bool bisects_ = false;
    bool as_json_ = false;
    std::string config_;
    std::string folder_{gate::Results::usual_folder};
    /// The options for every benchmark are tried on this at once, and applied once the file has been read.
    trial::Settings checked_;
    std::vector<std::string> overridden_;
    std::vector<std::string> overrides_;
};

}  // namespace

std::unique_ptr<Verb> make_gate(Console& console) { return std::make_unique<GateVerb>(console); }

}  // namespace kprof::cli
