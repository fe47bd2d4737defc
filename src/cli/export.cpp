#include <unistd.h>

#include "cli/inputs.hpp"
#include "formats/writers.hpp"
#include "render/flame.hpp"
#include "render/folded.hpp"

namespace kprof::cli {
namespace {

enum class ExportFormat { folded, html, svg, pprof, gmon, kprof };

ExportFormat format_by_name(const std::string& path) {
    for (const auto& [ending, format] : {std::pair(".html", ExportFormat::html),
                                         {".htm", ExportFormat::html},
                                         {".svg", ExportFormat::svg},
                                         {".pprof", ExportFormat::pprof},
                                         {".pb", ExportFormat::pprof},
                                         {".pb.gz", ExportFormat::pprof},
                                         {".pprof.gz", ExportFormat::pprof},
                                         {".gmon", ExportFormat::gmon},
                                         {"gmon.out", ExportFormat::gmon},
                                         {".kprof", ExportFormat::kprof},
                                         {"kprof.data", ExportFormat::kprof}}) {
        if (lower_case(path).ends_with(ending)) return format;
    }
    return ExportFormat::folded;
}

class Export : public Verb {
public:
    explicit Export(Console& console)
        : Verb(console, {"export",
                         "Write a flame graph, or a profile in another tool's format",
                         {"[OPTIONS] [TRACE...]"},
                         {"kprof export -o profile.html", "kprof export --count samples >stacks.folded",
                          "kprof export -o profile.pb.gz", "kprof export -o small.kprof perf.data"}}),
          inputs_(console) {
        inputs_.add_trace_option(*this);
        add_text('o', "output", "FILE", "Where to write (default: standard output)", inputs_.output);
        add_choice<ExportFormat>("format", "What to write (default: by FILE's extension, else folded)",
                                 {{"folded", ExportFormat::folded},
                                  {"html", ExportFormat::html},
                                  {"svg", ExportFormat::svg},
                                  {"pprof", ExportFormat::pprof},
                                  {"gmon", ExportFormat::gmon},
                                  {"kprof", ExportFormat::kprof}},
                                 format_);
        add_choice<render::Count>("count", "What the numbers of folded stacks are (default: weight)",
                                  {{"samples", render::Count::samples}, {"weight", render::Count::weight}}, count_);
        inputs_.add_selection_options(*this);
        inputs_.add_file_options(*this);
        inputs_.add_name_options(*this);
    }

private:
    int run(const std::vector<std::string>& arguments) override {
        const ExportFormat format = format_.value_or(format_by_name(inputs_.output));
        const bool is_binary =
            format == ExportFormat::pprof || format == ExportFormat::gmon || format == ExportFormat::kprof;
        if (is_binary && (inputs_.output.empty() || inputs_.output == "-") && isatty(STDOUT_FILENO) != 0)
            fail("that format is binary; name a file with -o");
        Detail& detail = inputs_.options.detail;
        if (format == ExportFormat::kprof) detail.times = detail.runs = detail.cpus = true;
        const auto loaded = inputs_.load(inputs_.traces(arguments));
        const std::string result = write(format, *loaded);
        inputs_.announce(*loaded);
        console_.deliver(result, inputs_.output, Console::Paging::never);
        return exit_code::done;
    }

    std::string write(ExportFormat format, Loaded& loaded) const {
        const analysis::Selection selection = inputs_.select(loaded);
        switch (format) {
            case ExportFormat::folded:
                return render::folded(selection, count_);
            case ExportFormat::html:
                return render::flame_html(inputs_.select_each(loaded), loaded.warnings);
            case ExportFormat::svg:
                return render::flame_svg(selection, loaded.warnings);
            case ExportFormat::pprof:
                return formats::write_pprof(loaded.profile, selection.event_id, selection.samples);
            case ExportFormat::gmon:
                return formats::write_gmon(loaded.profile, selection.event_id, selection.samples, selection.calls,
                                           *loaded.files);
            case ExportFormat::kprof:
                break;
        }
        std::vector<const Sample*> samples;
        for (const analysis::Selection& each : inputs_.select_each(loaded))
            samples.insert(samples.end(), each.samples.begin(), each.samples.end());
        return formats::write_trace(loaded.profile, samples, selection.calls);
    }

    Inputs inputs_;
    std::optional<ExportFormat> format_;
    render::Count count_ = render::Count::weight;
};

}  // namespace

std::unique_ptr<Verb> make_export(Console& console) { return std::make_unique<Export>(console); }

}  // namespace kprof::cli
