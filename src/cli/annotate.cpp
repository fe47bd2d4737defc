#include "base/output_file.hpp"
#include "cli/inputs.hpp"
#include "render/annotation.hpp"

namespace kprof::cli {
namespace {

class Annotate : public Verb {
public:
    explicit Annotate(Console& console)
        : Verb(console, {"annotate",
                         "Show the hot lines and instructions of a function",
                         {"[OPTIONS] [SYMBOL]"},
                         {"kprof annotate", "kprof annotate --source parse_line", "kprof annotate -k vmlinux vfs_write",
                          "kprof annotate --source --output-dir annotated/"}}),
          inputs_(console) {
        inputs_.add_trace_option(*this);
        add_flag(0, "source", "Source lines only; with no SYMBOL, whole files", source_);
        add_flag(0, "asm", "Instructions only", instructions_);
        add_flag(0, "no-fold", "Also show long stretches without samples", fold_, false);
        add({0, "source-map", "OLD=NEW", "Look under NEW for sources that were under OLD; repeatable",
             [this](const std::string& word) {
                 const size_t equals = word.find('=');
                 if (equals == std::string::npos || equals == 0) fail("'{}' is not OLD=NEW", word);
                 source_map_.emplace_back(word.substr(0, equals), word.substr(equals + 1));
             }});
        add_text(0, "output-dir", "DIR", "Write the whole source files as a tree in DIR", folder_);
        add_choice<bool>("format", "The form of the output (default: text)", {{"text", false}, {"json", true}}, json_);
        add({0, "stdio", "", "Changes nothing; accepted for perf's sake", [](const std::string&) {}});
        inputs_.add_selection_options(*this);
        inputs_.add_file_options(*this);
        add_flag(0, "full-names", "Don't shorten C++ and Rust names", inputs_.full_names);
    }

private:
    int run(const std::vector<std::string>& arguments) override {
        if (arguments.size() > 1) fail("annotate takes one SYMBOL; name the trace with -i");
        if (!folder_.empty() && (!arguments.empty() || instructions_ || json_))
            fail("--output-dir writes whole source files, so it goes with no SYMBOL, --asm or JSON");
        const analysis::AnnotationRequest request{arguments.empty() ? "" : arguments.front(), source_ || !instructions_,
                                                  instructions_ || (!source_ && folder_.empty())};
        const auto loaded = inputs_.load(inputs_.traces({}));
        const analysis::Selection selection = inputs_.select(*loaded);
        symbolize::Lines lines(loaded->profile, *loaded->files, !request.whole_files());
        symbolize::Sources sources(loaded->profile, *loaded->files, lines, source_map_);
        const auto functions =
            analysis::annotate(selection, request, {loaded->profile, *loaded->files, lines, sources});
        inputs_.announce(*loaded);

        const render::Annotated annotated{selection, request, functions, sources};
        if (json_) {
            console_.print(render::annotation_json(annotated, loaded->warnings), Console::Paging::never);
        } else if (request.whole_files()) {
            show_files(annotated);
        } else {
            console_.print(render::annotation_text(annotated, fold_, console_.style()));
        }
        return exit_code::done;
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
        if (folder_.empty()) return console_.print(join(texts, "\n"));
        console_.say(fmt::format("wrote {} in {}", count_of(static_cast<double>(texts.size()), "file"), folder_));
    }

    Inputs inputs_;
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
