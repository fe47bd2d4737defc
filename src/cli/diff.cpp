#include "render/diff.hpp"

#include <future>

#include "base/output_file.hpp"
#include "cli/inputs.hpp"
#include "cli/record_options.hpp"
#include "profile/merge.hpp"
#include "record/interleave.hpp"
#include "render/flame.hpp"

namespace kprof::cli {
namespace {

using diff::Sides;
using diff::Verdict;
enum class DiffFormat { text, json, markdown, junit, html };

class Diff : public Verb {
public:
    explicit Diff(Console& console)
        : Verb(console, {"diff",
                         "Tell whether a change made it slower, and where; exits with 1 for a regression",
                         {"[OPTIONS] [OLD NEW]", "[OPTIONS] --run 'OLD COMMAND' 'NEW COMMAND'"},
                         {"kprof diff --run './old/app input' './new/app input'",
                          "kprof diff --run --save traces --format markdown -o comment.md ./old ./new",
                          "kprof diff baseline-traces/ new-traces/"}}),
          inputs_(console) {
        using Word = const std::string&;
        constexpr double unbounded = 1e9;
        add_flag(0, "run", "Record both shell commands, interleaved", records_);
        add_run_option(0, "repeat", "N", "runs of each (default: 10)",
                       [this](Word word) { recording_.repeat = positive_number(word, 100'000); });
        add_run_option(0, "warmup", "N", "unrecorded runs of each first (default: 1)",
                       [this](Word word) { warmups_ = word == "0" ? 0 : positive_number(word); });
        add_run_option('F', "freq", "HZ", "samples a second (default: 3999)",
                       [this](Word word) { recording_.request.frequency = positive_number(word); });
        add_run_option(0, "save", "DIR", "keep the traces as DIR/old.kprof and DIR/new.kprof",
                       [this](Word word) { save_in_ = word; });
        add({0, "threshold", "PCT",
             "The least growth of a function that counts (default: 5, or 100 if not interleaved)",
             [this](Word word) { options_.threshold = percentage(word, unbounded); }});
        add({0, "total-threshold", "PCT", "The least growth of the whole that counts (default: 3, or 50)",
             [this](Word word) { options_.total_threshold = percentage(word, unbounded); }});
        add({0, "min-share", "PCT", "The least part of the total that a change must be (default: 0.5, or 5)",
             [this](Word word) { options_.min_share = percentage(word, unbounded); }});
        add({0, "ignore", "GLOB", "Functions that never decide the verdict; repeatable or comma-separated",
             [this](Word word) {
                 for (std::string& glob : split_list(word)) options_.ignore.push_back(std::move(glob));
             }});
        add_flag(0, "strict", "An inconclusive result also exits with 1", strict_);
        add_choice<DiffFormat>("format", "The form of the output (default: by FILE's extension, else text)",
                               {{"text", DiffFormat::text},
                                {"json", DiffFormat::json},
                                {"markdown", DiffFormat::markdown},
                                {"junit", DiffFormat::junit},
                                {"html", DiffFormat::html}},
                               format_);
        add_text('o', "output", "FILE", "Where to write (default: standard output)", inputs_.output);
        inputs_.add_selection_options(*this);
        inputs_.add_file_options(*this);
        inputs_.add_name_options(*this);
        inputs_.options.detail.runs = true;
    }

private:
    void add_run_option(char letter, const std::string& name, std::string value, const std::string& help,
                        std::function<void(const std::string&)> apply) {
        add({letter, name, std::move(value), "With --run: " + help,
             [this, name, apply = std::move(apply)](const std::string& word) {
                 needs_run_ = name;
                 apply(word);
             }});
    }

    int run(const std::vector<std::string>& arguments) override {
        if (!needs_run_.empty() && !records_) fail("--{} goes with --run", needs_run_);
        if (arguments.size() != 2 && (records_ || !arguments.empty()))
            fail("diff takes {}", records_ ? "two commands, each in quotes" : "two traces or folders, OLD and NEW");
        const Sides<std::string> names = arguments.empty() ? Sides<std::string>{"kprof.data.old", "kprof.data"}
                                                           : Sides<std::string>{arguments[0], arguments[1]};
        const analysis::Filter& filter = inputs_.filter;
        inputs_.options.detail.threads = !filter.comms.empty() || !filter.pids.empty() || !filter.tids.empty();
        Sides<Profile> recorded = records_ ? record_sides(names) : Sides<Profile>();
        const auto load_side = [&](size_t side, Reporter& reporter) {
            return inputs_.prepare(records_ ? std::move(recorded[side]) : read_side(names[side], reporter));
        };
        Reporter silent;
        auto new_side = std::async(std::launch::async, load_side, 1, std::ref(silent));
        const Sides<std::unique_ptr<Loaded>> loaded{load_side(0, console_), new_side.get()};
        for (const auto& side : loaded) inputs_.announce(*side);

        auto new_selection = std::async(std::launch::async, [&] { return inputs_.select(*loaded[1]); });
        const analysis::Selection before = inputs_.select(*loaded[0]);
        const analysis::Selection after = new_selection.get();
        diff::require_alike({&before.event(), &after.event()}, names);
        options_.filtered =
            before.total.samples != before.event().samples || after.total.samples != after.event().samples;
        const diff::Comparison comparison = diff::compare({&before, &after}, options_);

        std::vector<std::string> warnings;
        for (size_t side = 0; side < 2; ++side) {
            for (const std::string& warning : loaded[side]->warnings)
                warnings.push_back((side == 0 ? "old: " : "new: ") + warning);
        }
        const DiffFormat format = format_.value_or(format_by_extension());
        console_.deliver(render_as(format, comparison, {&before, &after}, warnings), inputs_.output,
                         Console::Paging::never);
        if (!inputs_.output.empty()) console_.say(render::summarise(comparison).headline);
        return comparison.verdict == Verdict::regression || (strict_ && comparison.verdict == Verdict::inconclusive)
                   ? exit_code::regression
                   : exit_code::done;
    }

    [[nodiscard]] const Event& event_of(const Profile& profile) const {
        return profile.events[analysis::choose_event(profile, inputs_.event)];
    }

    Profile read_side(const std::string& name, Reporter& reporter) const {
        std::vector<std::string> files{name};
        if (is_folder(name)) {
            files.clear();
            for (const std::string& entry : list_folder(name)) {
                const std::string path = fmt::format("{}{}{}", name, name.ends_with('/') ? "" : "/", entry);
                if (!entry.ends_with(".old") && !entry.starts_with('.') && !is_folder(path)) files.push_back(path);
            }
            if (files.empty()) fail("the folder {} has no traces", name);
        }
        Profile side;
        for (const std::string& file : files) {
            Profile profile = inputs_.read({file}, reporter);
            diff::require_sound(profile, event_of(profile), file);
            if (!side.events.empty()) {
                diff::require_alike({&event_of(side), &event_of(profile)}, {files.front(), file});
                profile.events[analysis::choose_event(profile, inputs_.event)].name = event_of(side).name;
            }
            absorb(side, std::move(profile));
        }
        return side;
    }

    Sides<Profile> record_sides(const Sides<std::string>& commands) {
        recording_.request.off_cpu = inputs_.event == off_cpu_event_name;
        if (!inputs_.event.empty() && !recording_.request.off_cpu) recording_.request.events = {inputs_.event};
        const record::Setup setup = prepare_recording(recording_, console_);
        // The event may have had to give way to another.
        if (!recording_.request.off_cpu) inputs_.event = setup.plan.events.front().name;
        const Sides<std::string> traces = record::record_interleaved(setup, commands, warmups_, console_);

        Sides<Profile> profiles;
        for (size_t side = 0; side < 2; ++side) {
            const std::string name = side == 0 ? "old.kprof" : "new.kprof";
            if (!save_in_.empty()) write_below(save_in_, name, traces[side]);
            profiles[side] = formats::parse({traces[side], name, inputs_.options});
        }
        for (size_t side = 0; side < 2; ++side)
            diff::require_sound(profiles[side], event_of(profiles[side]),
                                fmt::format("the recording of '{}'", commands[side]));
        return profiles;
    }

    [[nodiscard]] DiffFormat format_by_extension() const {
        for (const auto& [extension, format] : {std::pair(".json", DiffFormat::json),
                                                {".md", DiffFormat::markdown},
                                                {".xml", DiffFormat::junit},
                                                {".html", DiffFormat::html}}) {
            if (inputs_.output.ends_with(extension)) return format;
        }
        return DiffFormat::text;
    }

    [[nodiscard]] std::string render_as(DiffFormat format, const diff::Comparison& comparison,
                                        const Sides<const analysis::Selection*>& sides,
                                        const std::vector<std::string>& warnings) const {
        switch (format) {
            case DiffFormat::json:
                return render::diff_json(comparison, warnings);
            case DiffFormat::markdown:
                return render::diff_markdown(comparison, warnings);
            case DiffFormat::junit:
                return render::diff_junit(comparison, warnings, strict_);
            case DiffFormat::html:
                return render::diff_html(comparison, sides, warnings);
            case DiffFormat::text:
                break;
        }
        return render::diff_text(comparison, inputs_.output.empty() ? console_.style() : render::Style());
    }

    Inputs inputs_;
    diff::ComparisonOptions options_;
    record::Options recording_{.request = {.frequency = 3999}, .repeat = 10};
    u64 warmups_ = 1;
    bool records_ = false;
    bool strict_ = false;
    std::string needs_run_;
    std::string save_in_;
    std::optional<DiffFormat> format_;
};

}  // namespace

std::unique_ptr<Verb> make_diff(Console& console) { return std::make_unique<Diff>(console); }

}  // namespace kprof::cli
