#include <unistd.h>

#include "cli/reading_verb.hpp"
#include "formats/writers.hpp"
#include "render/flame.hpp"

namespace kprof::cli {
namespace {

enum class ExportFormat { folded, html, svg, pprof, gmon, kprof, perf_script, firefox, speedscope };

std::optional<ExportFormat> format_by_name(const std::string& path) {
    for (const auto& [ending, format] : {std::pair(".html", ExportFormat::html),
                                         {".htm", ExportFormat::html},
                                         {".folded", ExportFormat::folded},
                                         {".collapsed", ExportFormat::folded},
                                         {".speedscope.json", ExportFormat::speedscope},
                                         {".firefox.json", ExportFormat::firefox},
                                         {".perf", ExportFormat::perf_script},
                                         {".txt", ExportFormat::folded},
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
    return std::nullopt;
}

class Export : public ReadingVerb {
public:
    /// With a `format`, there is no choice of it.
    Export(Console& console, Description description, std::optional<ExportFormat> format)
        : ReadingVerb(console, std::move(description)), format_(format) {
        add_trace_option();
        add_text('o', "output", "FILE",
                 "Where to write (default: standard output)\nA binary format is not written to a terminal. A file that "
                 "is also being read is refused.",
                 output_);
        if (!format) add_format_options();
        add_selection_options(*this, query_);
        add_name_options(*this, query_.code);
        add_file_options(*this, files_);
    }

private:
    void add_format_options() {
        add_choice<ExportFormat>("format", "What to write (default: by FILE's extension, else folded)\nSee FORMATS.",
                                 {{"folded", ExportFormat::folded},
                                  {"html", ExportFormat::html},
                                  {"svg", ExportFormat::svg},
                                  {"pprof", ExportFormat::pprof},
                                  {"gmon", ExportFormat::gmon},
                                  {"kprof", ExportFormat::kprof},
                                  {"perf-script", ExportFormat::perf_script},
                                  {"firefox", ExportFormat::firefox},
                                  {"speedscope", ExportFormat::speedscope}},
                                 format_);
        add_choice<formats::Count>("count", "What the numbers of folded stacks are (default: weight)",
                                   {{"samples", formats::Count::samples}, {"weight", formats::Count::weight}}, count_);
        add_flag(0, "source",
                 "Give the html page the cost of each source line, and its text\nThe page then holds every line that "
                 "is in a stack, and the three on either side.",
                 with_source_);
        add_source_map_option(*this, source_map_);
        add_choice<analysis::Waits>(
            "waits",
            "Where the html page ends the stack of a wait: at the program's own function (default), or the "
            "kernel's\nSee WAITS in kprof-report(1). The other formats have the whole stack.",
            {{"own", analysis::Waits::own}, {"kernel", analysis::Waits::kernel}}, waits_);
    }

    int run(const std::vector<std::string>& arguments) override {
        const ExportFormat format = choose_format();
        const bool is_binary =
            format == ExportFormat::pprof || format == ExportFormat::gmon || format == ExportFormat::kprof;
        if (is_binary && (output_.empty() || output_ == "-") && isatty(STDOUT_FILENO) != 0)
            fail("that format is binary; name a file with -o");
        const bool is_for_timelines = format == ExportFormat::perf_script || format == ExportFormat::firefox ||
                                      format == ExportFormat::speedscope;
        if (format == ExportFormat::kprof || is_for_timelines)
            query_.samples = {.runs = true, .cpus = true, .times = true};
        if (format != ExportFormat::html && (with_source_ || !source_map_.empty()))
            fail("only the html page holds source; `kprof annotate --source` prints it");
        if (format != ExportFormat::html && waits_) fail("--waits changes only the html page");
        if (!with_source_ && !source_map_.empty()) fail("--source-map needs --source");
        if (format == ExportFormat::html) {
            query_.samples.times = true;
            query_.waits = waits_.value_or(analysis::Waits::own);
        }
        // It holds addresses, which Python's functions lack.
        if (format == ExportFormat::gmon) query_.code.frames = analysis::Frames::native;
        const auto loaded = load(traces(arguments));
        const bool holds_every_event = format == ExportFormat::html || format == ExportFormat::kprof;
        std::vector<analysis::Selection> selections = holds_every_event
                                                          ? analysis::select_each(loaded->names(), query_)
                                                          : std::vector{analysis::select(loaded->names(), query_)};
        for (analysis::Selection& selection : selections) {
            if (format != ExportFormat::pprof && format != ExportFormat::kprof) selection.keep_positive();
            warn(selection.warnings);
        }

        if (with_source_) {
            Diagnostics gaps;
            sources_.emplace(selections, loaded->files(), source_map_, gaps);
            warn(gaps);
        }

        Diagnostics lost_in_writing;
        console_.deliver([&](OutputStream& out) { write(out, format, selections, loaded->files(), lost_in_writing); },
                         output_);
        announce_files(*loaded);
        warn(lost_in_writing);
        return exit_code::done;
    }

    ExportFormat choose_format() {
        const std::optional<ExportFormat> chosen = format_ ? format_ : format_by_name(output_);
        if (!chosen && !extension_of(output_).empty())
            warn(fmt::format("kprof has no format for the extension {}, so {} gets folded stacks",
                             extension_of(output_), output_),
                 "choose another with --format, or for JSON and CSV use `kprof report --format`");
        return chosen.value_or(ExportFormat::folded);
    }

    void write(OutputStream& out, ExportFormat format, const std::vector<analysis::Selection>& selections,
               symbolize::ImageFiles& files, Diagnostics& lost) const {
        switch (format) {
            case ExportFormat::folded:
                return formats::write_folded(out, selections.front(), count_);
            case ExportFormat::pprof:
                return formats::write_pprof(out, selections.front(), lost);
            case ExportFormat::gmon:
                return formats::write_gmon(out, selections.front(), files, lost);
            case ExportFormat::kprof:
                return formats::write_trace(out, selections);
            case ExportFormat::perf_script:
                return formats::write_perf_script(out, selections.front(), lost);
            case ExportFormat::firefox:
                return formats::write_firefox(out, selections.front());
            case ExportFormat::speedscope:
                return formats::write_speedscope(out, selections.front());
            case ExportFormat::html:
                out << render::flame_html(selections, sources_ ? &*sources_ : nullptr, warnings_.sentences());
                return;
            case ExportFormat::svg:
                out << render::flame_svg(selections.front(), warnings_.sentences());
                return;
        }
    }

    std::optional<ExportFormat> format_;
    formats::Count count_ = formats::Count::weight;
    std::optional<analysis::Waits> waits_;
    bool with_source_ = false;
    symbolize::Sources::Map source_map_;
    std::optional<render::PageSources> sources_;
};

}  // namespace

std::unique_ptr<Verb> make_export(Console& console) {
    const Verb::Description description{
        "export",
        "Write a flame graph, or a profile in another tool's format",
        {"[OPTIONS] [TRACE...]"},
        {"kprof export -o profile.html", "kprof export --count samples >stacks.folded", "kprof export -o profile.pb.gz",
         "kprof export -o profile.speedscope.json", "kprof export -o small.kprof perf.data"}};
    return std::make_unique<Export>(console, description, std::nullopt);
}

std::unique_ptr<Verb> make_script(Console& console) {
    const Verb::Description description{
        "script",
        "Print each sample in time order, as `perf script` does",
        {"[OPTIONS] [TRACE...]"},
        {"kprof script >profile.linux-perf.txt", "kprof script --time 1.2,1.4 --comms server"}};
    return std::make_unique<Export>(console, description, ExportFormat::perf_script);
}

}  // namespace kprof::cli
