#include "cli/query_options.hpp"

#include <unistd.h>

#include "base/file.hpp"

namespace kprof::cli {
namespace {

using analysis::Pattern;
using analysis::Patterns;
using Word = const std::string&;

std::vector<std::string> nonempty_list(Word word) {
    std::vector<std::string> parts = split_list(word);
    if (parts.empty()) fail("the list is empty");
    return parts;
}

std::function<void(Word)> append_globs(Patterns& patterns, Pattern::Subject subject) {
    return [&patterns, subject](Word word) {
        for (std::string& glob : nonempty_list(word)) patterns.push_back({subject, std::move(glob)});
    };
}

void append_patterns(Patterns& patterns, Word word) {
    for (const std::string& text : nonempty_list(word)) patterns.push_back(Pattern::parse(text));
}

std::function<void(Word)> append_numbers(std::vector<u32>& numbers) {
    return [&numbers](Word word) {
        for (const u32 number : number_list(word)) numbers.push_back(number);
        std::sort(numbers.begin(), numbers.end());
    };
}

void add_search_path(symbolize::Options& files, Word word) {
    for (const std::string_view part : split(word, ',')) {
        const std::string path(part);
        // What isn't there is taken for a folder, which reading then warns of.
        const bool is_file = access(path.c_str(), F_OK) == 0 && !is_folder(path);
        (is_file ? files.binaries : files.search.folders).push_back(path);
    }
}

}  // namespace

void add_stack_options(Verb& verb, analysis::Query& query) {
    analysis::Filter& filter = query.filter;
    verb.add({0, "focus", "PATTERNS",
              "Only samples with a match anywhere in their stack: globs on the function, image:GLOB or comm:GLOB\nOne "
              "match in the list is enough. If the option is repeated, each must hold.",
              [&filter](Word word) { append_patterns(filter.focus.emplace_back(), word); }});
    verb.add({0, "exclude", "PATTERNS", "Only samples with no match anywhere in their stack",
              [&filter](Word word) { append_patterns(filter.exclude, word); }});
    verb.add({0, "hide", "PATTERNS",
              "Take matching frames out of the stacks; their cost goes to the nearest caller that is left\nTotals "
              "don't change: a sample with no frame left is under `[hidden]`.",
              [&filter](Word word) { append_patterns(filter.hide, word); }});
    const std::vector<std::string> contexts(context_names.begin(), context_names.end());
    verb.add(
        {.name = "context",
         .value = "LIST",
         .help = "Only samples in these contexts, of " + join(contexts, ",") + "\nSee CONTEXTS in kprof-report(1).",
         .apply =
             [&filter, contexts](Word word) {
                 for (const std::string& name : nonempty_list(word)) {
                     const auto known = std::find(contexts.begin(), contexts.end(), name);
                     if (known == contexts.end())
                         fail("there is no context '{}' (there are {})", name, join(contexts, ", "));
                     filter.contexts.push_back(static_cast<Context>(known - contexts.begin()));
                 }
                 std::sort(filter.contexts.begin(), filter.contexts.end());
             },
         .items = contexts});
    using analysis::Frames;
    verb.add_choice<Frames>(
        "frames",
        "What to show of the stacks that have Python frames (default: all)\nWith `python`, a function carries the "
        "native "
        "code and the kernel that it calls; --focus and --exclude still see those. `native` has the interpreter's own "
        "frames in their place. Unless this is given, a comparison charges the interpreter's own work to the Python "
        "function that it is for.",
        {{"all", Frames::all}, {"python", Frames::python}, {"native", Frames::native}}, query.code.frames);
}

void add_selection_options(Verb& verb, analysis::Query& query) {
    analysis::Filter& filter = query.filter;
    verb.begin_group({"Selecting samples", "kprof-report"});
    verb.add_text('e', "event", "NAME",
                  "The event to use\nWithout it, text shows every event that has samples, and other formats the first "
                  "of them, or the one that a pprof file prefers.",
                  query.event);
    verb.add_text(
        0, "weight", "FIELD",
        "Weigh each sample of a tracepoint by this field of it, such as bytes_req\nSee FIELDS in kprof-report(1).",
        query.weight);
    add_stack_options(verb, query);
    verb.add({'c', "comms", "GLOBS", "Only threads with these command names",
              append_globs(filter.comms, Pattern::Subject::command)});
    verb.add(
        {'d', "dsos", "GLOBS",
         "Only samples whose innermost frame is in these images, such as vmlinux, libc.so* or ./app\nA glob with a "
         "slash is matched against the path, also as it resolves from here; a relative one that fits no path goes "
         "by its name.",
         append_globs(filter.images, Pattern::Subject::image)});
    verb.add({'S', "symbols", "GLOBS", "Only samples whose innermost frame is in these functions",
              append_globs(filter.symbols, Pattern::Subject::function)});
    verb.add({0, "pid", "PIDS", "Only these processes, such as 100,104-107", append_numbers(filter.pids)});
    verb.add({0, "tid", "TIDS", "Only these threads", append_numbers(filter.tids)});
    verb.add({0, "cpu", "CPUS", "Only these CPUs", append_numbers(filter.cpus)});
    verb.add({0, "time", "FROM,TO",
              "Only this stretch, in seconds from the start\nEither end may be left out. A wait counts for the part of "
              "it that lies inside. Only kprof traces, perf.data and `perf script` text have times. Several traces, "
              "and the stretches of a session, count from the start of the earliest.",
              [&query](Word word) { query.window = analysis::parse_window(word); }});
}

void add_source_map_option(Verb& verb, symbolize::Sources::Map& map) {
    verb.add(
        {0, "source-map", "OLD=NEW", "Look under NEW for sources that were under OLD; repeatable", [&map](Word word) {
             const size_t equals = word.find('=');
             if (equals == std::string::npos || equals == 0) fail("'{}' is not OLD=NEW", word);
             map.emplace_back(word.substr(0, equals), word.substr(equals + 1));
         }});
}

void add_name_options(Verb& verb, analysis::CodeDetail& detail) {
    verb.begin_group({"Naming", "kprof-report"});
    verb.add_flag(0, "inline", "Show inlined functions as frames of their own\nIt needs debug information.",
                  detail.inline_frames);
    verb.add_flag(0, "full-names", "Don't shorten C++ and Rust names", detail.full_names);
}

void add_guest_options(Verb& verb, std::vector<symbolize::GuestFile>& files) {
    verb.add({0, "guest-kallsyms", "[PID:]FILE",
              "Name a KVM guest's kernel from a copy of its /proc/kallsyms; repeatable\nThe copy must be of the same "
              "boot. Where there are several machines, PID says which process it is for.",
              [&files](Word word) { files.push_back(symbolize::GuestFile::parse(word, false)); }});
    verb.add({0, "guest-vmlinux", "[PID:]FILE",
              "Name it from its vmlinux; repeatable\nWhere it was loaded is worked out from the samples. If they don't "
              "tell, the names are marked as unverified.",
              [&files](Word word) { files.push_back(symbolize::GuestFile::parse(word, true)); }});
}

void add_file_options(Verb& verb, formats::LoadOptions& options) {
    symbolize::Options& files = options.files;

    verb.begin_group({"Finding files", "kprof-report"});
    verb.add({'k', "vmlinux", "FILE",
              "The recorded kernel's vmlinux; any other is refused\nThat kernel need not be running. Repeatable, for "
              "traces of several kernels.",
              [&files](Word word) { files.kernels.push_back(word); }});
    verb.add_text(0, "kallsyms", "FILE",
                  "Kernel names from a saved copy of /proc/kallsyms\nSuch a list has no build-id, so its names are "
                  "marked as unverified.",
                  files.kallsyms);
    add_guest_options(verb, files.guests);
    verb.add_flag(0, "no-kernel-symbols", "Show the kernel as one row", files.kernel_symbols, false);
    verb.add_flag(0, "no-vmlinux", "OProfile's spelling of --no-kernel-symbols", files.kernel_symbols, false);
    verb.add({'p', "search-path", "DIRS",
              "Folders to search recursively for binaries, modules and debug files; a file named here must be the "
              "recorded build\nA path that doesn't exist gets a warning.",
              [&files](Word word) { add_search_path(files, word); }});
    verb.add({0, "symfs", "DIR", "Another root to look for files under", [&files](Word word) {
                  if (!is_folder(word)) fail("{} is not a folder", word);
                  files.search.symfs = word;
              }});
    verb.add_text(
        0, "binary", "FILE",
        "The program, kernel or nm listing that a gmon.out belongs to\nFor other formats, like a file given to -p.",
        options.binary);
}

std::vector<std::string> spell_reading(const analysis::CodeDetail& detail, const formats::LoadOptions& options) {
    std::vector<std::string> words;
    const auto add = [&words](const char* option, const std::vector<std::string>& values) {
        for (const std::string& value : values) {
            if (!value.empty()) words.insert(words.end(), {option, value});
        }
    };
    const symbolize::Options& files = options.files;
    add("-k", files.kernels);
    add("-p", files.binaries);
    add("-p", files.search.folders);
    add("--kallsyms", {files.kallsyms});
    for (const symbolize::GuestFile& guest : files.guests)
        add(guest.is_vmlinux ? "--guest-vmlinux" : "--guest-kallsyms", {guest.spell()});
    add("--symfs", {files.search.symfs});
    add("--binary", {options.binary});
    if (!files.kernel_symbols) words.emplace_back("--no-kernel-symbols");
    if (detail.inline_frames) words.emplace_back("--inline");
    if (detail.full_names) words.emplace_back("--full-names");
    return words;
}

}  // namespace kprof::cli
