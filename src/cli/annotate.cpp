#include "base/output_file.hpp"
#include "cli/reading_verb.hpp"
#include "render/annotation.hpp"

namespace kprof::cli {
namespace {

class Annotate : public ReadingVerb {
public:
    explicit Annotate(Console& console)
        : ReadingVerb(console,
                      {"annotate",
                       "Show the hot lines and instructions of a function",
                       {"[OPTIONS] [PROGRAM] [SYMBOL]"},
                       {"kprof annotate", "kprof annotate --source parse_line", "kprof annotate -k vmlinux vfs_write",
                        "kprof annotate --source --output-dir annotated/"}}) {
        add_trace_option();
        add_text('s', "symbol", "SYMBOL", "The function, as perf takes it", request_.symbol);
        add_flag(0, "source",
                 "Source lines only; with no SYMBOL, whole files\nThose have totals for each file and function.",
                 source_);
        add_flag(0, "asm", "Instructions only", instructions_);
        add_flag(0, "no-fold", "Also show long stretches without samples", fold_, false);
        add_source_map_option(*this, source_map_);
        add_text(0, "output-dir", "DIR",
                 "Write the whole source files as a tree in DIR\nIt is refused if that would overwrite one of the "
                 "sources, and doesn't go with a SYMBOL, --asm or JSON.",
                 folder_);
        add_choice<bool>("format", "The form of the output (default: text)", {{"text", false}, {"json", true}}, json_);
        add_flag(
            0, "inline",
            "Let patterns match inlined functions, and show SYMBOL's inlined copies even if it has samples of its own",
            query_.code.inline_frames);
        add_flag(0, "full-names", "Don't shorten C++ and Rust names", query_.code.full_names);
        add_ignored(0, "stdio", "it is accepted for perf's sake");
        add_selection_options(*this, query_);
        add_file_options(*this, files_);
    }

private:
    int run(const std::vector<std::string>& arguments) override {
        for (const std::string& argument : arguments) {
            if (argument.find_first_of("./") != std::string::npos && open_regular(argument) &&
                !binary::ElfFile::open(argument))
                fail("{} is not a program; name a trace with -i", argument);
        }
        query_.waits = analysis::Waits::own;
        const auto loaded = load(traces({}));
        for (const std::string& argument : arguments) take_argument(argument, loaded->names());
        if (!folder_.empty() && (!request_.symbol.empty() || instructions_ || json_))
            fail("--output-dir writes whole source files, so it goes with no SYMBOL, --asm or JSON");
        request_.inlined_too = query_.code.inline_frames;
        request_.source = source_ || !instructions_;
        request_.instructions = instructions_ || (!source_ && folder_.empty());

        const analysis::Selection selection = analysis::select(loaded->names(), query_);
        warn(selection.warnings);
        symbolize::Lines lines(selection.profile(), loaded->files(), true);
        symbolize::Sources sources(selection.profile(), loaded->files(), lines, source_map_);
        Diagnostics gaps;
        const auto functions = analysis::annotate(selection, request_, {loaded->files(), lines, sources}, gaps);
        announce_files(*loaded);
        warn(gaps);

        const render::Annotated annotated{selection, request_, functions, sources};
        if (json_) {
            console_.print(render::annotation_json(annotated, warnings_), Console::Paging::never);
        } else if (request_.whole_files()) {
            show_files(annotated);
        } else {
            console_.print(render::annotation_text(annotated, fold_, console_.style()));
        }
        return exit_code::done;
    }

    /// opannotate takes a program where perf takes a function, and a function's name may have a slash too.
    static bool names_program(const std::string& word, const analysis::FunctionNames& names) {
        const Profile& profile = names.profile();
        const bool could_be = word.starts_with('/') || word.starts_with("./") || word.starts_with("../") ||
                              (contains(word, "/") && binary::ElfFile::open(word)) ||
                              std::any_of(profile.images.begin(), profile.images.end(),
                                          [&](const Image& image) { return image.name == word; });
        for (FunctionId id = 0; could_be && id < profile.functions.size(); ++id) {
            if (names.matches(word, id)) return false;
        }
        return could_be;
    }

    void take_argument(const std::string& word, const analysis::FunctionNames& names) {
        if (names_program(word, names)) {
            return query_.filter.images.push_back({analysis::Pattern::Subject::image, word});
        }
        if (!request_.symbol.empty()) fail("annotate takes one SYMBOL; name the trace with -i");
        request_.symbol = word;
    }

    void show_files(const render::Annotated& annotated) {
        const auto files = render::annotated_files(annotated, folder_.empty() ? console_.style() : render::Style());
        for (const auto& [path, text] : files) {
            if (!folder_.empty() && annotated.sources.includes(path_below(folder_, path)))
                fail("{} is a source file, and would be overwritten; give --output-dir a folder of its own",
                     path_below(folder_, path));
        }
        std::vector<std::string> texts;
        for (const auto& [path, text] : files) {
            if (!folder_.empty()) write_below(folder_, path.empty() ? "no-source.txt" : path, text);
            texts.push_back(text);
        }
        if (folder_.empty())
            return console_.print(render::narrowing_text(annotated, console_.style()) + join(texts, "\n"));
        console_.say(fmt::format("wrote {} in {}", count_of(static_cast<double>(texts.size()), "file"), folder_));
    }

    analysis::AnnotationRequest request_;
    symbolize::Sources::Map source_map_;
    std::string folder_;
    bool source_ = false;
    bool instructions_ = false;
    bool fold_ = true;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Verb> make_annotate(Console& console) { return std::make_unique<Annotate>(console); }

}  // namespace kprof::cli
