#include "tui/narrowing.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "binary/demangle.hpp"

namespace kprof::tui {
namespace {

using Subject = analysis::Pattern::Subject;

const Topic& chosen_topic(const std::optional<Topic>& topic) {
    if (!topic) fail("choose a row first");
    return *topic;
}

analysis::Pattern pattern_of(const Topic& topic) {
    if (!topic.pattern) fail("it has no name to select by");
    return *topic.pattern;
}

/// With globs, since a live profile may meet more modules.
analysis::Patterns kernel_images(const Profile& profile) {
    analysis::Patterns patterns;
    for (const Image& image : profile.images) {
        if (image.space == Space::user) continue;
        const analysis::Pattern pattern =
            pattern_for(Subject::image, image.name.ends_with(".ko") ? "*.ko" : image.name);
        if (std::find(patterns.begin(), patterns.end(), pattern) == patterns.end()) patterns.push_back(pattern);
    }
    return patterns;
}

void next_event(analysis::Query& query, const analysis::Selection& selection) {
    const std::vector<Event>& events = selection.profile().events;
    for (size_t distance = 1; distance < events.size(); ++distance) {
        const Event& event = events[(selection.event_id + distance) % events.size()];
        if (event.is_cost()) return static_cast<void>(query.event = event.name);
    }
    fail("{} is the only event", selection.event().name);
}

void toggle_python(analysis::Frames& frames, const Scene& scene) {
    using analysis::Frames;
    if (scene.is_comparison() || frames == Frames::native)
        fail("the frames were chosen when it was read; give --frames");
    if (frames != Frames::python && !scene.selection().profile().has_python()) fail("there are no Python frames");
    frames = frames == Frames::python ? Frames::unspecified : Frames::python;
}

void zoom_to_thread(Place& place, const Topic& topic, bool whole_process) {
    analysis::Filter& filter = place.query.filter;
    if (whole_process && topic.pid >= 0) {
        filter.pids = {static_cast<u32>(topic.pid)};
        filter.tids.clear();
    } else if (!whole_process && topic.tid >= 0) {
        filter.tids = {static_cast<u32>(topic.tid)};
    } else if (whole_process) {
        fail("the samples don't say which process they are of");
    } else {
        filter.comms = {pattern_of(topic)};
    }
}

void show_functions(Place& place, u64 chosen = 0) {
    place.view = View::functions;
    place.search.clear();
    place.cursor() = {.key = chosen, .is_held = chosen != 0};
}

bool open_topic(Place& place, char32_t key, const std::optional<Topic>& topic) {
    const bool enters = key == Key::enter || key == Key::right || key == Key::press;
    if (place.view == View::threads && (enters || key == 'p' || key == 't')) {
        zoom_to_thread(place, chosen_topic(topic), key == 'p');
        show_functions(place);
    } else if (key == 'd' || (place.view == View::images && enters)) {
        if (chosen_topic(topic).image.empty()) fail("a thread is in no one image");
        place.query.filter.images = {pattern_for(Subject::image, chosen_topic(topic).image)};
        if (place.view == View::images) show_functions(place);
    } else if (key == 'a' || key == 'o') {
        const u64 function = place.view == View::code ? place.annotated : chosen_topic(topic).function;
        if (function == 0) fail("choose a function first");
        if (key == 'o') {
            show_functions(place, function);
            return true;
        }
        place.search.clear();
        place.view = View::code;
        place.annotated = function;
        place.cursor() = {};
        place.code_shift = 0;
    } else {
        return false;
    }
    return true;
}

std::string describe_patterns(std::string_view verb, const analysis::Patterns& patterns) {
    constexpr size_t longest = 32;
    std::vector<std::string> names;
    for (const analysis::Pattern& pattern : patterns) {
        const std::string name = pattern.subject == Subject::function ? binary::shorten(pattern.glob) : pattern.glob;
        names.push_back(clip(printable(name), longest));
    }
    return fmt::format("{} {}", verb, join(names, ", "));
}

}  // namespace

bool narrow(Place& place, char32_t key, const std::optional<Topic>& topic, const Scene& scene) {
    analysis::Filter& filter = place.query.filter;
    if (key == 'f') {
        const analysis::Patterns patterns{pattern_of(chosen_topic(topic))};
        if (std::find(filter.focus.begin(), filter.focus.end(), patterns) != filter.focus.end())
            fail("that is in focus already");
        filter.focus.push_back(patterns);
        if (place.view == View::threads || place.view == View::images) show_functions(place);
    } else if (key == 'x' || key == 'H') {
        (key == 'x' ? filter.exclude : filter.hide).push_back(pattern_of(chosen_topic(topic)));
    } else if (key == 'K') {
        const analysis::Patterns kernel = kernel_images(scene.selection().profile());
        if (kernel.empty()) fail("no sample is in the kernel");
        filter.images = filter.images == kernel ? analysis::Patterns() : kernel;
    } else if (key == 'e') {
        next_event(place.query, scene.selection());
    } else if (key == 'P') {
        toggle_python(place.query.code.frames, scene);
    } else {
        return open_topic(place, key, topic);
    }
    return true;
}

std::string remark_on_namesakes(char32_t key, const std::optional<Topic>& topic, const Scene& scene) {
    if ((key != 'f' && key != 'x' && key != 'H') || !topic || !topic->pattern || topic->function == 0) return "";
    const analysis::FunctionNames& names = scene.selection().names;
    Diagnostics ignored;
    const std::vector<bool> matching = analysis::match(names, {*topic->pattern}, ignored).functions;
    std::set<FunctionId> functions;
    std::set<std::string> images;
    for (FunctionId id = 0; id < matching.size(); ++id) {
        if (matching[id] && functions.insert(names.identity(id)).second) images.insert(names.image(id).name);
    }
    return functions.size() < 2
               ? ""
               : fmt::format("That name takes in {} functions, in {}", functions.size(), fmt::join(images, ", "));
}

std::vector<std::string> describe_query(const analysis::Query& query, const analysis::Selection& selection) {
    const analysis::Filter& filter = query.filter;
    std::vector<std::string> parts{selection.event().name};
    if (query.window) {
        const std::string range = analysis::spell(*query.window);
        parts.push_back(range.ends_with(',')
                            ? "from " + range.substr(0, range.size() - 1) + " s"
                            : join({range.substr(0, range.find(',')), range.substr(range.find(',') + 1)}, "–") + " s");
    }
    for (const auto& [noun, numbers] :
         {std::pair("process", &filter.pids), {"thread", &filter.tids}, {"CPU", &filter.cpus}}) {
        if (!numbers->empty()) parts.push_back(fmt::format("{} {}", noun, fmt::join(*numbers, ",")));
    }
    for (const analysis::Patterns& patterns : filter.focus) parts.push_back(describe_patterns("focus", patterns));
    for (const auto& [verb, patterns] : {std::pair("command", &filter.comms),
                                         {"exclude", &filter.exclude},
                                         {"hide", &filter.hide},
                                         {"in", &filter.images},
                                         {"in", &filter.symbols}}) {
        if (!patterns->empty()) parts.push_back(describe_patterns(verb, *patterns));
    }
    if (query.code.frames == analysis::Frames::python) parts.emplace_back("Python frames");
    if (query.code.frames == analysis::Frames::native) parts.emplace_back("native frames");
    return parts;
}

}  // namespace kprof::tui
