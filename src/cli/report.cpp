#include <unistd.h>

#include "cli/browsing_verb.hpp"
#include "cli/call_graph_spec.hpp"
#include "cli/screen.hpp"
#include "render/view.hpp"

namespace kprof::cli {
namespace {

enum class ReportFormat { text, json, csv };

class Report : public BrowsingVerb {
public:
    explicit Report(Console& console)
        : BrowsingVerb(console, {"report",
                                 "Show where the time went",
                                 {"[OPTIONS] [TRACE...]"},
                                 {"kprof report -g", "kprof report --children -t 1",
                                  "kprof report --view arcs -S write", "kprof report --view timeline",
                                  "kprof report -e wall", "kprof report --focus parse --hide 'image:libc.so*'",
                                  "kprof report -g -k vmlinux -d vmlinux,xfs.ko",
                                  "kprof report --sort image --format json run1.kprof run2.kprof"}}) {
        using Word = const std::string&;
        add_trace_option();
        add_view_option();
        add({'l', "", "", "The flat view", [this](Word) { kind_ = &views::catalogue().front(); }});
        add({'g', "call-graph", "SPEC",
             "Under each row, the tree of its callers; SPEC is the least percentage (default: 0.5), or perf's words, "
             "such as caller or folded\nSee CALL GRAPHS.",
             [this](Word word) { unused_in_spec_ = apply_call_graph_spec(word, options_); },
             [](Word word) { return is_call_graph_spec(word) && access(word.c_str(), F_OK) != 0; }});
        add_flag(0, "children", "Add inclusive cost, and sort by it", options_.children);
        add_flag(0, "no-children", "Self cost only (default)", options_.children, false);
        add({.letter = 's',
             .name = "sort",
             .value = "KEYS",
             .help = "Group by these of " + join(analysis::sort_key_names(), ",") +
                     "\nperf's `dso` and `sym` are understood. `srcline` needs the recorded build's debug information. "
                     "`time` is the start of an interval, and puts the rows in its order. `wait` is what a thread "
                     "waited for. Any other word is a field of a tracepoint; see FIELDS.",
             .apply =
                 [this](Word word) {
                     sorting_ = analysis::SortKeys::parse(word);
                     options_.keys = sorting_.keys;
                     options_.fields = sorting_.fields;
                 },
             .items = analysis::sort_key_names()});
        add({0, "interval", "SECONDS",
             "The step of the timeline and of the sort key time (default: a round one that gives about 50)",
             [this](Word word) {
                 interval_ = static_cast<u64>(std::llround(seconds(word) * 1e6));
                 if (interval_ == 0) fail("it must be at least 0.000001");
             }});
        add_choice<analysis::Waits>(
            "waits", "Which function a wait is charged to: the program's own (default), or the kernel's\nSee WAITS.",
            {{"own", analysis::Waits::own}, {"kernel", analysis::Waits::kernel}}, waits_);
        add({'t', "percent-limit", "PCT", "Hide smaller rows, and say how much was hidden",
             [this](Word word) { options_.limit = percentage(word); }});
        add_choice<ReportFormat>(
            "format", "The form of the output (default: text)",
            {{"text", ReportFormat::text}, {"json", ReportFormat::json}, {"csv", ReportFormat::csv}}, format_);
        add_flag(0, "header-only", "Show what `kprof info` does instead", header_only_);
        add_flag(0, "tui", "Open the profile in the terminal instead\nSee kprof-browse(1).", in_browser_);
        add_ignored(0, "stdio", "it is accepted for perf's sake");
        add_ignored('n', "", "samples are always shown");
        add_selection_options(*this, query_);
        add_name_options(*this, query_.code);
        add_file_options(*this, files_);
    }

private:
    void add_view_option() {
        std::vector<std::pair<std::string, const views::Kind*>> choices;
        std::vector<std::string> summaries;
        for (const views::Kind& kind : views::catalogue()) {
            choices.emplace_back(kind.name, &kind);
            summaries.push_back(fmt::format("{}: {}", kind.name, kind.summary));
        }
        add_choice("view", "What to show; " + join(summaries, "; "), choices, kind_);
    }

    int run(const std::vector<std::string>& arguments) override {
        if (in_browser_) return open_in_browser(arguments);
        ask_for_detail();
        const auto loaded = load(traces(arguments));
        if (header_only_) {
            show_info(*loaded, format_ == ReportFormat::json, Console::Paging::allowed);
            return exit_code::done;
        }
        sorting_.require_fields(loaded->profile());
        analysis::Query query = query_;
        if (kind_->picks_functions) query.filter.symbols = query.filter.images = {};
        std::vector<analysis::Selection> selections = format_ == ReportFormat::text && !query_.interval
                                                          ? analysis::select_each(loaded->names(), query)
                                                          : std::vector{analysis::select(loaded->names(), query)};
        // The listings of the sampled event have their measured times.
        while (kind_->picks_functions && selections.size() > 1 && selections.back().event().kind == EventKind::timed)
            selections.pop_back();
        if (kind_->is_of_timed_calls && selections.front().event().kind != EventKind::timed)
            fail("the view calls is of the event {}; leave out -e", Event::timed_calls().name);
        for (const analysis::Selection& selection : selections) warn(selection.warnings);
        if (kind_->picks_functions) pick_functions(selections.front().names, query_.filter);
        warn_of_what_has_no_effect(selections.front());

        options_.audience = format_ == ReportFormat::text ? views::Audience::people : views::Audience::programs;
        if (format_ == ReportFormat::text) show_text(selections);
        if (format_ == ReportFormat::json) show_json(selections.front(), loaded->names());
        if (format_ == ReportFormat::csv) show_csv(selections.front());
        return exit_code::done;
    }

    int open_in_browser(const std::vector<std::string>& arguments) {
        const bool is_tree = kind_->name == "tree";
        if (format_ != ReportFormat::text || header_only_) fail("--tui goes with no --format or --header-only");
        if (!is_tree && kind_->name != "flat")
            fail("the browser has no view {}; leave out --view or --tui", kind_->name);
        prepare_to_browse("leave out --tui");
        if (!options_.keys.empty() || options_.limit || interval_ != 0)
            warn("--sort, -t and --interval don't change the browser");
        browse(traces(arguments),
               {.view = is_tree ? tui::View::tree : tui::View::functions, .by_total = options_.children}, waits_);
        return exit_code::done;
    }

    void ask_for_detail() {
        using Lines = analysis::CodeDetail::Lines;
        const auto sorts_by = [this](analysis::SortKey key) {
            return std::count(options_.keys.begin(), options_.keys.end(), key) != 0;
        };
        options_.weight = query_.weight;
        query_.samples.fields = sorts_by(analysis::SortKey::fields);
        query_.samples.calls = kind_->is_of_timed_calls;
        if (kind_->is_of_timed_calls && query_.event.empty()) query_.event = Event::timed_calls().name;
        query_.samples.cpus = sorts_by(analysis::SortKey::cpu);
        query_.samples.thread_ids = sorts_by(analysis::SortKey::pid) || sorts_by(analysis::SortKey::tid) ||
                                    kind_->is_over_time || kind_->is_of_timed_calls;
        if (kind_->is_over_time || sorts_by(analysis::SortKey::time)) query_.interval = interval_;
        if (interval_ != 0 && !query_.interval) warn("--interval changes only -s time and --view timeline");
        // Inclusive cost is also for what the program called in order to wait.
        const bool is_self_cost = kind_->shows_self_cost && !options_.children;
        query_.waits = waits_.value_or(is_self_cost ? analysis::Waits::own : analysis::Waits::as_recorded);
        if (query_.waits == analysis::Waits::as_recorded && sorts_by(analysis::SortKey::wait))
            query_.waits = analysis::Waits::kernel;
        query_.code.link_addresses = sorts_by(analysis::SortKey::address);
        // Hiding makes callers the innermost frames.
        if (sorts_by(analysis::SortKey::srcline))
            query_.code.lines = options_.children || !query_.filter.hide.empty() ? Lines::all : Lines::innermost;
        if (header_only_) files_.files.search.debuginfod = nullptr;
    }

    void pick_functions(const analysis::FunctionNames& names, const analysis::Filter& filter) {
        Diagnostics unmatched;
        for (const analysis::Patterns* patterns : {&filter.symbols, &filter.images}) {
            if (patterns->empty()) continue;
            const std::vector<bool> matching = analysis::match(names, *patterns, unmatched).functions;
            options_.picked.resize(matching.size(), true);
            for (size_t id = 0; id < matching.size(); ++id) options_.picked[id] = options_.picked[id] && matching[id];
        }
        warn(unmatched);
    }

    void warn_of_what_has_no_effect(const analysis::Selection& selection) {
        if (!unused_in_spec_.empty()) warn(fmt::format("-g has no use for {}", join(unused_in_spec_, ",")));
        if (options_.children && selection.beneath_symbols > 0)
            warn("-S selects by the innermost frame, so the totals lack what those functions call",
                 "use --focus, or --view arcs -S");
    }

    /// Only a view with the flat view's rows has sort keys.
    static bool has_flat_rows(const views::View& view) { return view.tables.front().key == "rows"; }

    views::View make_view(const analysis::Selection& selection) {
        views::View view = kind_->make(selection, options_);
        if (!has_flat_rows(view) && !options_.keys.empty()) warn("--sort changes only the flat view");
        if (options_.for_people() && !has_flat_rows(view) &&
            (options_.children || (options_.call_graph && !options_.branch_limit)))
            warn("-g and --children change only the flat view");
        warn(view.warnings);
        return view;
    }

    void show_text(const std::vector<analysis::Selection>& selections) {
        options_.width = console_.style().width;
        std::vector<views::View> made;
        made.reserve(selections.size());
        for (const analysis::Selection& selection : selections) made.push_back(make_view(selection));
        console_.print([&, style = console_.style()](OutputStream& out) {
            for (size_t i = 0; i < made.size(); ++i)
                render::view_text(out << (i == 0 ? "" : "\n"), selections[i], made[i], style);
        });
    }

    /// The totals and the flat rows are those of the whole query, whatever the view makes of -S and -d.
    void show_json(const analysis::Selection& of_view, const analysis::FunctionNames& names) {
        views::View view = kind_->make(of_view, options_);
        warn(view.warnings);
        const analysis::Selection selection = options_.picked.empty() ? of_view : analysis::select(names, query_);
        if (!options_.picked.empty()) view.tables.front().whole = of_view.total;
        if (!has_flat_rows(view))
            view.tables.insert(view.tables.begin(), views::flat_view(selection, options_).tables.front());
        console_.print([&](OutputStream& out) { render::view_json(out, selection, view, warnings_); },
                       Console::Paging::never);
    }

    void show_csv(const analysis::Selection& selection) {
        if (std::exchange(options_.call_graph, std::nullopt))
            warn("CSV has the rows without their callers", "use --format json");
        const views::View view = make_view(selection);
        const views::Table& table = view.tables.front();
        if (table.hidden) console_.say(table.hidden->sentence);
        for (const std::string& note : view.notes) console_.say(note);
        if (!table.children.empty())
            console_.say("in this CSV, a line that has a `relation` belongs to the last one without");
        console_.print([&table](OutputStream& out) { render::table_csv(out, table); }, Console::Paging::never);
    }

    const views::Kind* kind_ = &views::catalogue().front();
    analysis::SortKeys sorting_;
    views::Options options_;
    std::vector<std::string> unused_in_spec_;
    ReportFormat format_ = ReportFormat::text;
    u64 interval_ = 0;
    std::optional<analysis::Waits> waits_;
    bool header_only_ = false;
    bool in_browser_ = false;
};

}  // namespace

std::unique_ptr<Verb> make_report(Console& console) { return std::make_unique<Report>(console); }

}  // namespace kprof::cli
