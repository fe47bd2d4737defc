#include "tui/command.hpp"

#include "views/view.hpp"

namespace kprof::tui {
namespace {

using Words = std::vector<std::string>;

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

Words report_words(const Place& place) {
    if (place.view == View::tree || place.view == View::flame) return {"--view", "tree"};
    if (place.view == View::threads) return {"-s", "comm,pid,tid"};
    Words words{"-s", place.view == View::images ? "image" : "image,symbol"};
    if (place.by_total) words.emplace_back("--children");
    return words;
}

}  // namespace

Words spell_query(const analysis::Query& query) {
    using analysis::Frames;
    const analysis::Filter& filter = query.filter;
    Words words;
    if (!query.event.empty()) append(words, {"-e", query.event});
    for (const analysis::Patterns& patterns : filter.focus) append(words, {"--focus", analysis::spell(patterns)});
    for (const auto& [option, patterns] : {std::pair("--exclude", &filter.exclude), {"--hide", &filter.hide}}) {
        for (const analysis::Pattern& pattern : *patterns) append(words, {option, pattern.spelling()});
    }
    append(words, analysis::spell_sample_options(filter));
    if (query.window) append(words, {"--time", analysis::spell(*query.window)});
    if (const Frames frames = query.code.frames; frames != Frames::unspecified)
        append(words, {"--frames", frames == Frames::python ? "python" : frames == Frames::native ? "native" : "all"});
    if (query.waits != analysis::Waits::as_recorded)
        append(words, {"--waits", query.waits == analysis::Waits::own ? "own" : "kernel"});
    return words;
}

std::string command_for(const Place& place, const analysis::Query& query, const Scene& scene,
                        const Source::Spelling& input) {
    const bool is_code = place.view == View::code;
    Words words{"kprof", is_code ? "annotate" : scene.is_comparison() ? "diff" : "report"};
    analysis::Query shown = query;
    // Only report has a choice there.
    if (words.back() != "report") shown.waits = analysis::Waits::as_recorded;
    Words traces = !input.traces.empty() ? input.traces : scene.is_comparison() ? Words{"OLD", "NEW"} : Words{"TRACE"};
    if (is_code && scene.is_comparison()) traces.erase(traces.begin());
    for (const std::string& trace : traces) {
        if (is_code) words.emplace_back("-i");
        words.push_back(trace.starts_with('-') && trace != "-" ? "./" + trace : trace);
    }
    if (words[1] == "report") append(words, report_words(place));
    if (words[1] == "diff") append(words, input.judging);
    append(words, spell_query(shown));
    append(words, input.options);
    if (const auto function = is_code ? scene.find_function(place.annotated) : std::nullopt) {
        if (place.code != Place::Code::both)
            words.emplace_back(place.code == Place::Code::source ? "--source" : "--asm");
        append(words, {"-s", symbol_for(scene.selection().names, *function)});
    }
    return views::Words{words}.quoted();
}

}  // namespace kprof::tui
