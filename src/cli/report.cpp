#include "render/report.hpp"

#include <unistd.h>

#include "cli/inputs.hpp"

namespace kprof::cli {
namespace {

using render::View;
enum class ReportFormat { text, json, csv };

/// Whether a word is perf's description of a call graph, such as "graph,0.5,caller".
bool is_call_graph_spec(const std::string& word) {
    const auto parts = split(word, ',');
    return !parts.empty() && std::all_of(parts.begin(), parts.end(), [](std::string_view part) {
        return parse_real(part) || contains(
                                       " none graph flat fractal folded caller callee function address srcline branch "
                                       "percent period count ",
                                       fmt::format(" {} ", part));
    });
}

class Report : public Verb {
public:
    explicit Report(Console& console)
        : Verb(console,
               {"report",
                "Show where the time went",
                {"[OPTIONS] [TRACE...]"},
                {"kprof report -g", "kprof report --children -t 1", "kprof report -g -k vmlinux -d vmlinux,xfs.ko",
                 "kprof report --sort image --format json run1.kprof run2.kprof"}}),
          inputs_(console) {
        using Word = const std::string&;
        inputs_.add_trace_option(*this);
        add_choice<View>("view",
                         "flat: self cost (default); tree: from the roots down; apps: images by application; arcs: "
                         "callers and callees; gprof: gprof's listings",
                         {{"flat", View::flat},
                          {"tree", View::tree},
                          {"apps", View::apps},
                          {"arcs", View::arcs},
                          {"gprof", View::gprof}},
                         options_.view);
        add({'l', "", "", "The flat view", [this](Word) { options_.view = View::flat; }});
        add({'g', "call-graph", "PCT",
             "Under each row, the tree of its callers, down to PCT (default: 0.5); perf's arguments are understood",
             [this](Word word) { set_callers(word); },
             [](Word word) { return is_call_graph_spec(word) && access(word.c_str(), F_OK) != 0; }});
        add_flag(0, "children", "Add inclusive cost, and sort by it", options_.children);
        add_flag(0, "no-children", "Self cost only (default)", options_.children, false);
        add({'s', "sort", "KEYS", "Group by these of comm,pid,tid,cpu,space,image,symbol,srcline,address",
             [this](Word word) { options_.keys = analysis::parse_sort_keys(word); }});
        add({'t', "percent-limit", "PCT", "Hide smaller rows, and say how much was hidden",
             [this](Word word) { options_.limit = percentage(word); }});
        inputs_.add_selection_options(*this);
        inputs_.add_file_options(*this);
        inputs_.add_name_options(*this);
        add_choice<ReportFormat>(
            "format", "The form of the output (default: text)",
            {{"text", ReportFormat::text}, {"json", ReportFormat::json}, {"csv", ReportFormat::csv}}, format_);
        add({0, "stdio", "", "Changes nothing; accepted for perf's sake", [](Word) {}});
        add({'n', "", "", "Changes nothing: samples are always shown", [](Word) {}});
    }

private:
    void set_callers(const std::string& spec) {
        if (!spec.empty() && !is_call_graph_spec(spec)) fail("'{}' is not a percentage or perf's TYPE,PCT,ORDER", spec);
        options_.callers = !contains(spec, "none");
        for (const std::string& part : split_list(spec)) {
            if (parse_real(part) && !options_.branch_limit) options_.branch_limit = percentage(part);
        }
    }

    [[nodiscard]] bool sorts_by(analysis::SortKey key) const {
        return std::count(options_.keys.begin(), options_.keys.end(), key) != 0;
    }

    void warn_of_what_has_no_effect(const analysis::Selection& selection) {
        if (options_.view != View::flat && format_ == ReportFormat::csv) {
            console_.warn("CSV has only the flat rows; use --format json for this view");
        } else if (options_.view != View::flat && format_ == ReportFormat::text && !options_.keys.empty()) {
            console_.warn("--sort changes only the flat view");
        }
        if ((options_.callers || options_.view == View::tree) && !selection.samples.empty() && !selection.has_stacks())
            console_.warn(
                fmt::format("the samples have no callers{}",
                            selection.calls.empty() ? "" : "; --view arcs and --view gprof show the counted calls"));
    }

    int run(const std::vector<std::string>& arguments) override {
        inputs_.options.detail.cpus |= sorts_by(analysis::SortKey::cpu);
        inputs_.source_lines = sorts_by(analysis::SortKey::srcline);
        inputs_.link_addresses = sorts_by(analysis::SortKey::address);
        inputs_.callers_too = options_.children;
        const auto loaded = inputs_.load(inputs_.traces(arguments));
        if (format_ == ReportFormat::text) {
            const std::vector<analysis::Selection> selections = inputs_.select_each(*loaded);
            warn_of_what_has_no_effect(selections.front());
            std::vector<std::string> texts;
            texts.reserve(selections.size());
            for (const analysis::Selection& each : selections)
                texts.push_back(render::report_text(each, options_, console_.style()));
            console_.print(join(texts, "\n"));
            return exit_code::done;
        }
        const analysis::Selection selection = inputs_.select(*loaded);
        warn_of_what_has_no_effect(selection);
        if (format_ == ReportFormat::json) {
            console_.print(render::report_json(selection, options_, loaded->warnings), Console::Paging::never);
        } else {
            const std::string hidden =
                options_.limit ? render::describe_hidden(render::table_for(selection, options_), *options_.limit) : "";
            if (!hidden.empty()) console_.say(hidden);
            console_.print(render::report_csv(selection, options_), Console::Paging::never);
        }
        return exit_code::done;
    }

    Inputs inputs_;
    render::ReportOptions options_;
    ReportFormat format_ = ReportFormat::text;
};

}  // namespace

std::unique_ptr<Verb> make_report(Console& console) { return std::make_unique<Report>(console); }

}  // namespace kprof::cli
