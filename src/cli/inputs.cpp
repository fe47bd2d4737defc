#include "cli/inputs.hpp"

#include <unistd.h>

#include "profile/merge.hpp"
#include "render/info.hpp"
#include "session/store.hpp"
#include "symbolize/late_naming.hpp"
#include "symbolize/lines.hpp"

namespace kprof::cli {
namespace {

using Word = const std::string&;
constexpr const char* default_trace = "kprof.data";
constexpr std::string_view session_prefix = "session:";

std::function<void(Word)> append_globs(std::vector<std::string>& globs) {
    return [&globs](Word word) {
        if (split_list(word).empty()) fail("the list is empty");
        for (std::string& glob : split_list(word)) globs.push_back(std::move(glob));
    };
}

std::function<void(Word)> append_numbers(std::vector<u32>& numbers) {
    return [&numbers](Word word) {
        for (const u32 number : number_list(word)) numbers.push_back(number);
        std::sort(numbers.begin(), numbers.end());
    };
}

std::pair<u64, u64> time_window(Word word) {
    const size_t comma = word.find(',');
    if (comma == std::string::npos) fail("'{}' is not FROM,TO in seconds; either may be left out", word);
    const auto bound = [](const std::string& text, u64 otherwise) {
        return text.empty() ? otherwise : static_cast<u64>(std::llround(seconds(text) * 1e6));
    };
    const std::pair window{bound(word.substr(0, comma), 0), bound(word.substr(comma + 1), ~u64{0})};
    if (window.first >= window.second) fail("FROM must come before TO");
    return window;
}

/// A session is one run, however often it was paused.
Profile read_session(const std::string& name, formats::LoadOptions options, Reporter& reporter) {
    Profile profile;
    const session::Store store(session::Store::Missing::refuse);
    for (const session::Store::Segment& segment : store.segments(name.substr(session_prefix.size()))) {
        options.live = segment.live;
        absorb(profile, formats::load(segment.path, name, options, reporter));
    }
    join_runs(profile);
    return profile;
}

}  // namespace

void Inputs::add_trace_option(Verb& verb) {
    verb.add({'i', "input", "TRACE",
              "A trace in any format, - for standard input, or session:NAME (default: kprof.data)",
              [this](Word word) { traces_.push_back(word); }});
}

void Inputs::add_selection_options(Verb& verb) {
    verb.add_text('e', "event", "NAME", "The event to use", event);
    verb.add({'c', "comms", "GLOBS", "Only these commands, comma-separated", append_globs(filter.comms)});
    verb.add(
        {'d', "dsos", "GLOBS", "Only samples in these images, such as vmlinux or libc*", append_globs(filter.images)});
    verb.add({'S', "symbols", "GLOBS", "Only samples in these functions", append_globs(filter.symbols)});
    verb.add({0, "pid", "PIDS", "Only these processes", append_numbers(filter.pids)});
    verb.add({0, "tid", "TIDS", "Only these threads", append_numbers(filter.tids)});
    verb.add({0, "cpu", "CPUS", "Only these CPUs", [this](Word word) {
                  append_numbers(filter.cpus)(word);
                  options.detail.cpus = true;
              }});
    verb.add({0, "time", "FROM,TO", "Only this stretch, in seconds from the start",
              [this](Word word) { options.detail.window = time_window(word); }});
}

void Inputs::add_file_options(Verb& verb) {
    symbolize::Options& files = options.files;
    files.search.debuginfod = true;
    verb.add({'k', "vmlinux", "FILE", "The recorded kernel's vmlinux; any other is refused",
              [&files](Word word) { files.kernels.push_back(word); }});
    verb.add_text(0, "kallsyms", "FILE", "Kernel names from a saved copy of /proc/kallsyms", files.kallsyms);
    verb.add_flag(0, "no-kernel-symbols", "Show the kernel as one row", files.kernel_symbols, false);
    verb.add({'p', "search-path", "DIRS",
              "Folders to search recursively for binaries, modules and debug files; a file named here must be the "
              "recorded build",
              [&files](Word word) {
                  for (const std::string_view part : split(word, ',')) {
                      const std::string path(part);
                      if (access(path.c_str(), F_OK) != 0) fail("cannot use {}: {}", path, describe_errno());
                      (is_folder(path) ? files.search.folders : files.binaries).push_back(path);
                  }
              }});
    verb.add({0, "symfs", "DIR", "Another root to look for files under", [&files](Word word) {
                  if (!is_folder(word)) fail("{} is not a folder", word);
                  files.search.symfs = word;
              }});
    verb.add_text(0, "binary", "FILE", "The program, kernel or nm listing that a gmon.out belongs to", options.binary);
}

void Inputs::add_name_options(Verb& verb) {
    verb.add_flag(0, "inline", "Show inlined functions as frames of their own", inline_frames);
    verb.add_flag(0, "full-names", "Don't shorten C++ and Rust names", full_names);
}

std::vector<std::string> Inputs::traces(const std::vector<std::string>& arguments) const {
    std::vector<std::string> names = traces_;
    names.insert(names.end(), arguments.begin(), arguments.end());
    if (!names.empty()) return names;
    if (access(default_trace, F_OK) != 0) {
        fail("cannot read {}: {}; {}", default_trace, describe_errno(),
             access("perf.data", F_OK) == 0 ? "to read perf.data, name it" : "make one with `kprof record -- COMMAND`");
    }
    return {default_trace};
}

Profile Inputs::read(const std::vector<std::string>& names, Reporter& reporter) const {
    Profile profile;
    for (const std::string& name : names) {
        if (is_same_file(name, output))
            fail("{} is being read, and would be overwritten; give -o another name", output);
        if (name.starts_with(session_prefix)) {
            absorb(profile, read_session(name, options, reporter));
        } else {
            absorb(profile, formats::load(name, name == "-" ? "standard input" : name, options, reporter));
        }
    }
    return profile;
}

std::unique_ptr<Loaded> Inputs::prepare(Profile profile) const {
    auto loaded = std::make_unique<Loaded>();
    loaded->profile = std::move(profile);
    // gmon.out's reader has checked --binary in its own way. For any other format it is a file that must match.
    symbolize::Options named = options.files;
    const auto is_gmon = [](const Origin& origin) { return origin.format.starts_with("gmon"); };
    if (!options.binary.empty() &&
        std::none_of(loaded->profile.origins.begin(), loaded->profile.origins.end(), is_gmon))
        named.binaries.push_back(options.binary);
    symbolize::ImageFiles& files = loaded->files.emplace(loaded->profile, named);
    symbolize::name_remaining_frames(loaded->profile, files);
    if (inline_frames) {
        symbolize::expand_inlines(loaded->profile, files);
    } else if (source_lines) {
        symbolize::add_lines(loaded->profile, files, callers_too);
    }
    if (link_addresses) symbolize::use_link_addresses(loaded->profile, files);
    loaded->names.emplace(loaded->profile, full_names);
    return loaded;
}

void Inputs::announce(Loaded& loaded) {
    const std::vector<binary::Attempt>& attempts = loaded.files->attempts();
    while (loaded.attempts_announced < attempts.size())
        console_.detail(render::describe_attempt(attempts[loaded.attempts_announced++]));
    loaded.warnings = loaded.profile.caveats();
    for (std::string& note : analysis::unmatched_patterns(*loaded.names, filter))
        loaded.warnings.push_back(std::move(note));
    for (const std::string& warning : loaded.warnings) console_.warn(warning);
}

std::unique_ptr<Loaded> Inputs::load(const std::vector<std::string>& names) {
    auto loaded = prepare(read(names, console_));
    announce(*loaded);
    return loaded;
}

analysis::Selection Inputs::select(const Loaded& loaded) const {
    return analysis::select(*loaded.names, analysis::choose_event(loaded.profile, event), filter);
}

std::vector<analysis::Selection> Inputs::select_each(const Loaded& loaded) const {
    std::vector<analysis::Selection> selections{select(loaded)};
    for (EventId id = 0; id < loaded.profile.events.size() && event.empty(); ++id) {
        if (id != selections.front().event_id && loaded.profile.events[id].samples > 0)
            selections.push_back(analysis::select(*loaded.names, id, filter));
    }
    return selections;
}

}  // namespace kprof::cli
