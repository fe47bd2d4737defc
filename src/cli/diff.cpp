#include "render/diff.hpp"

#include "base/output_file.hpp"
#include "cli/browsing_verb.hpp"
#include "cli/comparison_options.hpp"
#include "cli/screen.hpp"
#include "render/diff_summary.hpp"
#include "trial/trial.hpp"

namespace kprof::cli {
namespace {

using diff::Sides;
enum class DiffFormat { text, json, markdown, junit, html };

class Diff : public BrowsingVerb {
public:
    explicit Diff(Console& console)
        : BrowsingVerb(console,
                       {"diff",
                        "Tell whether a change made it slower, and where; exits with 1 for a regression",
                        {"[OPTIONS] [OLD NEW]", "[OPTIONS] --run 'OLD COMMAND' 'NEW COMMAND'"},
                        {"kprof diff --run './old/app input' './new/app input'",
                         "kprof diff --run --together --total-threshold 1 --judge cost,elapsed,memory ./old ./new",
                         "kprof diff --run --save traces --format markdown -o comment.md ./old ./new",
                         "kprof diff baseline-traces/ new-traces/"}}) {
        using Word = const std::string&;
        begin_group({"Recording, with --run", ""});
        add_flag(0, "run",
                 "Record both shell commands, interleaved\nThey run through `/bin/sh`, with `/dev/null` for standard "
                 "input and output, and whatever they leave running is ended. -e names the event to record (default: "
                 "`cpu-clock`), which may be `off-cpu`, or another event and that.",
                 records_);
        add_run_option(
            {0, "together", "",
             "Run both at once on one CPU, which takes most of the noise out, and a few more rounds alone\nThose "
             "give elapsed time and memory, and show what one CPU hides. The commands must not share a file "
             "that they write, or a port.",
             [this](Word) { settings_.schedule.together = true; }});
        for (Option& option : schedule_options(settings_.schedule)) add_run_option(std::move(option));
        add_run_option({0, "save", "DIR",
                        "Keep the traces as DIR/old.kprof and DIR/new.kprof\nComparing those later, with the same "
                        "limits, gives the same verdict.",
                        [this](Word word) { save_in_ = word; }});
        begin_group({"Judging", ""});
        for (Option& option : judging_options(settings_)) add_judging_option(std::move(option));
        begin_group({"Output", ""});
        add_choice<DiffFormat>("format",
                               "The form of the output (default: by FILE's extension, else text)\nThe extensions are "
                               "`.json`, `.md`, `.xml` and `.html`. `html` has a differential flame graph.",
                               {{"text", DiffFormat::text},
                                {"json", DiffFormat::json},
                                {"markdown", DiffFormat::markdown},
                                {"junit", DiffFormat::junit},
                                {"html", DiffFormat::html}},
                               format_);
        add_text('o', "output", "FILE",
                 "Where to write (default: standard output)\nOnly the headline is then printed, on standard error. A "
                 "file that is also being read is refused.",
                 output_);
        add_flag(0, "tui", "Open the comparison in the terminal\nSee kprof-browse(1).", in_browser_);
        add_selection_options(*this, query_);
        add_name_options(*this, query_.code);
        add_file_options(*this, files_);
    }

private:
    void add_run_option(Option option) {
        option.apply = [this, name = option.name, apply = option.apply](const std::string& word) {
            run_options_.push_back(name);
            apply(word);
        };
        add(std::move(option));
    }

    void add_judging_option(Option option) {
        option.apply = [this, spelling = option.spelling(), apply = option.apply](const std::string& word) {
            apply(word);
            judging_words_.push_back(word.empty() ? spelling : spelling + '=' + word);
        };
        add(std::move(option));
    }

    int run(const std::vector<std::string>& arguments) override {
        if (!run_options_.empty() && !records_) fail("--{} goes with --run", run_options_.back());
        require_consistent(run_options_);
        if (arguments.size() != 2 && (records_ || !arguments.empty()))
            fail("diff takes {}", records_ ? "two commands, each in quotes" : "two traces or folders, OLD and NEW");
        const Sides<std::string> names = arguments.empty() ? Sides<std::string>{"kprof.data.old", "kprof.data"}
                                                           : Sides<std::string>{arguments[0], arguments[1]};
        const DiffFormat format = choose_format();
        if (in_browser_ && (format_ || !output_.empty())) fail("--tui goes with no --format or -o");
        if (in_browser_) prepare_to_browse("leave out --tui");
        settings_.is_for_page = format == DiffFormat::html;
        settle_comparison(settings_);

        const std::unique_ptr<trial::Pair> pair = records_ ? record_sides(names) : read_sides(names, settings_);
        for (size_t side = 0; side < 2; ++side) announce_files(pair->loaded(side));
        warn(pair->warnings());
        const diff::Comparison comparison = pair->compare();
        if (in_browser_) {
            browse(*pair, !records_ ? std::vector(names.begin(), names.end()) : saved_, judging_words_);
        } else {
            console_.deliver([&](OutputStream& out) { out << render_as(format, comparison, pair->selections()); },
                             output_);
        }
        if (!output_.empty() || in_browser_) console_.say(render::headline_of(comparison));
        return comparison.fails(settings_.strict) ? exit_code::regression : exit_code::done;
    }

    std::unique_ptr<trial::Pair> record_sides(const Sides<std::string>& commands) {
        std::optional<record::Crew> crew(std::in_place);
        const trial::Trial trial(*crew, {{{commands[0]}, {commands[1]}}}, settings_,
                                 {.way_apart = "leave out --together"}, console_);
        crew.reset();
        for (size_t side = 0; side < 2 && !save_in_.empty(); ++side) {
            const char* name = side == 0 ? "old.kprof" : "new.kprof";
            write_below(save_in_, name, trial.traces()[side]);
            saved_.push_back(path_below(save_in_, name));
        }
        return trial.load();
    }

    DiffFormat choose_format() {
        if (format_) return *format_;
        for (const auto& [extension, format] : {std::pair(".json", DiffFormat::json),
                                                {".md", DiffFormat::markdown},
                                                {".xml", DiffFormat::junit},
                                                {".html", DiffFormat::html}}) {
            if (extension_of(output_) == extension) return format;
        }
        if (!extension_of(output_).empty() && extension_of(output_) != ".txt" && extension_of(output_) != ".log")
            console_.warn(
                fmt::format("diff has no format for the extension {}, so {} gets text; choose another with --format",
                            extension_of(output_), output_));
        return DiffFormat::text;
    }

    [[nodiscard]] std::string render_as(DiffFormat format, const diff::Comparison& comparison,
                                        const Sides<const analysis::Selection*>& sides) const {
        const std::vector<std::string> warnings = warnings_.sentences();
        switch (format) {
            case DiffFormat::json:
                return render::diff_json(comparison, warnings_);
            case DiffFormat::markdown:
                return render::diff_markdown(comparison, warnings);
            case DiffFormat::junit:
                return render::diff_junit(comparison, warnings, settings_.strict);
            case DiffFormat::html:
                return render::diff_html(comparison, render::comparison_section(comparison, sides, warnings));
            case DiffFormat::text:
                break;
        }
        return render::diff_text(comparison, output_.empty() ? console_.style() : render::Style());
    }

    trial::Settings settings_;
    bool records_ = false;
    std::vector<std::string> run_options_;
    std::vector<std::string> judging_words_;
    std::string save_in_;
    std::vector<std::string> saved_;
    bool in_browser_ = false;
    std::optional<DiffFormat> format_;
};

}  // namespace

std::unique_ptr<Verb> make_diff(Console& console) { return std::make_unique<Diff>(console); }

}  // namespace kprof::cli
