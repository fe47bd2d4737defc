#include "render/diff.hpp"

#include <future>

#include "base/output_file.hpp"
#include "cli/reading_verb.hpp"
#include "cli/record_options.hpp"
#include "profile/merge.hpp"
#include "profile/namesakes.hpp"
#include "record/interleave.hpp"
#include "render/flame.hpp"

namespace kprof::cli {
namespace {

using diff::Sides;
using diff::Verdict;
enum class DiffFormat { text, json, markdown, junit, html };

class Diff : public ReadingVerb {
public:
    explicit Diff(Console& console)
        : ReadingVerb(console, {"diff",
                                "Tell whether a change made it slower, and where; exits with 1 for a regression",
                                {"[OPTIONS] [OLD NEW]", "[OPTIONS] --run 'OLD COMMAND' 'NEW COMMAND'"},
                                {"kprof diff --run './old/app input' './new/app input'",
                                 "kprof diff --run --save traces --format markdown -o comment.md ./old ./new",
                                 "kprof diff baseline-traces/ new-traces/"}}) {
        using Word = const std::string&;
        constexpr double unbounded = 1e9;
        begin_group({"Recording", ""});
        add_flag(0, "run",
                 "Record both shell commands, interleaved\nThey run through `/bin/sh`, with `/dev/null` for standard "
                 "input and output. -e names the event to record, which may be `off-cpu`.",
                 records_);
        add_run_option(0, "repeat", "N", "runs of each (default: 10)",
                       [this](Word word) { recording_.repeat = positive_number(word, 100'000); });
        add_run_option(0, "warmup", "N", "unrecorded runs of each first (default: 1)",
                       [this](Word word) { warmups_ = word == "0" ? 0 : positive_number(word); });
        add_run_option('F', "freq", "HZ", "samples a second (default: 3999)",
                       [this](Word word) { recording_.request.frequency = positive_number(word); });
        add_run_option(0, "save", "DIR",
                       "keep the traces as DIR/old.kprof and DIR/new.kprof\nComparing those later, with the same "
                       "limits, gives the same verdict.",
                       [this](Word word) { save_in_ = word; });
        begin_group({"Judging", ""});
        add({0, "threshold", "PCT",
             "The least growth of a function that counts (default: 5, or 100 if not interleaved)",
             [this](Word word) { options_.threshold = percentage(word, unbounded); }});
        add({0, "total-threshold", "PCT",
             "The least growth of the whole that counts (default: 3, or 50 if not interleaved)",
             [this](Word word) { options_.total_threshold = percentage(word, unbounded); }});
        add({0, "min-share", "PCT",
             "The least part of the old total that a function's change must be (default: 0.5, or 5 if not interleaved)",
             [this](Word word) { options_.min_share = percentage(word, unbounded); }});
        add({0, "ignore", "GLOB",
             "Functions that never decide the verdict, by themselves or through the total; repeatable or "
             "comma-separated",
             [this](Word word) {
                 for (std::string& glob : split_list(word)) options_.ignore.push_back(std::move(glob));
             }});
        add_flag(0, "strict", "An inconclusive result also exits with 1", strict_);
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
        add_selection_options(*this, query_);
        add_name_options(*this, query_.code);
        add_file_options(*this, files_);
        query_.samples = {.runs = true, .threads = false};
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
        const DiffFormat format = choose_format();
        options_.event_is_named = !query_.event.empty();
        Sides<Profile> recorded = records_ ? record_sides(names) : Sides<Profile>();
        for (Profile& side : recorded) tell_images_apart(side);
        const auto load_side = [&](size_t side, Reporter& reporter) {
            return std::make_unique<inputs::LoadedProfile>(
                records_ ? std::move(recorded[side]) : read_side(names[side], reporter), files_, query_.code);
        };
        Reporter silent;
        auto new_side = std::async(std::launch::async, load_side, 1, std::ref(silent));
        const Sides<std::unique_ptr<inputs::LoadedProfile>> loaded{load_side(0, console_), new_side.get()};

        auto new_selection =
            std::async(std::launch::async, [&] { return analysis::select(loaded[1]->names(), query_); });
        const analysis::Selection before = analysis::select(loaded[0]->names(), query_);
        const analysis::Selection after = new_selection.get();
        announce_sides({loaded[0].get(), loaded[1].get()}, {&before, &after});
        diff::require_alike({&before.event(), &after.event()}, names);
        options_.filtered =
            before.total.samples != before.event().samples || after.total.samples != after.event().samples;
        const diff::Comparison comparison = diff::compare({&before, &after}, options_);

        console_.deliver([&](OutputStream& out) { out << render_as(format, comparison, {&before, &after}); }, output_);
        if (!output_.empty()) console_.say(render::summarise(comparison).headline);
        return comparison.verdict == Verdict::regression || (strict_ && comparison.verdict == Verdict::inconclusive)
                   ? exit_code::regression
                   : exit_code::done;
    }

    void announce_sides(const Sides<inputs::LoadedProfile*>& loaded,
                        const Sides<const analysis::Selection*>& selections) {
        Sides<Diagnostics> own;
        for (size_t side = 0; side < 2; ++side) {
            announce_files(*loaded[side]);
            own[side] = loaded[side]->warnings();
            own[side].add(selections[side]->warnings);
        }
        for (size_t side = 0; side < 2; ++side) {
            const std::vector<Diagnostic>& others = own[1 - side].all();
            for (const Diagnostic& each : own[side].all()) {
                const bool is_shared = std::find(others.begin(), others.end(), each) != others.end();
                warn((is_shared ? "old and new: " : side == 0 ? "old: " : "new: ") + each.cause, each.remedy);
            }
        }
    }

    [[nodiscard]] const Event& event_of(const Profile& profile) const {
        return profile.events[analysis::choose_event(profile, query_.event)];
    }

    Profile read_side(const std::string& name, Reporter& reporter) const {
        std::vector<std::string> files{name};
        if (is_folder(name) && !formats::is_perf_folder(name)) {
            files.clear();
            for (const std::string& entry : list_folder(name)) {
                const std::string path = fmt::format("{}{}{}", name, name.ends_with('/') ? "" : "/", entry);
                const bool is_trace = !is_folder(path) || formats::is_perf_folder(path);
                if (is_trace && !entry.ends_with(".old") && !entry.starts_with('.')) files.push_back(path);
            }
            if (files.empty()) fail("the folder {} has no traces", name);
        }
        Profile side;
        for (const std::string& file : files) {
            Profile profile = read({file}, reporter);
            diff::require_sound(profile, event_of(profile), file);
            if (!side.events.empty()) {
                diff::require_alike({&event_of(side), &event_of(profile)}, {files.front(), file});
                profile.events[analysis::choose_event(profile, query_.event)].name = event_of(side).name;
            }
            absorb(side, std::move(profile));
        }
        return side;
    }

    Sides<Profile> record_sides(const Sides<std::string>& commands) {
        if (!query_.event.empty()) recording_.request.events = {query_.event};
        const record::Setup setup = prepare_recording(recording_, console_);
        // The event may have had to give way to another.
        query_.event = setup.plan.events[setup.plan.first_named].name;
        const Sides<std::string> written = record::record_interleaved(setup, commands, warmups_, console_);

        Sides<Profile> profiles;
        for (size_t side = 0; side < 2; ++side) {
            const std::string name = side == 0 ? "old.kprof" : "new.kprof";
            if (!save_in_.empty()) write_below(save_in_, name, written[side]);
            profiles[side] = formats::parse({written[side], name, load_options()});
        }
        for (size_t side = 0; side < 2; ++side)
            diff::require_sound(profiles[side], event_of(profiles[side]),
                                fmt::format("the recording of '{}'", commands[side]));
        return profiles;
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
                return render::diff_junit(comparison, warnings, strict_);
            case DiffFormat::html:
                return render::diff_html(comparison, sides, warnings);
            case DiffFormat::text:
                break;
        }
        return render::diff_text(comparison, output_.empty() ? console_.style() : render::Style());
    }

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
