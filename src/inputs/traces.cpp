#include "inputs/traces.hpp"

#include <unistd.h>

#include "base/clock.hpp"
#include "inputs/folders.hpp"
#include "inputs/part_reader.hpp"
#include "profile/merge.hpp"
#include "profile/namesakes.hpp"
#include "profile/run_times.hpp"
#include "session/store.hpp"

namespace kprof::inputs {
namespace {

using session::Store;
constexpr std::string_view session_prefix = "session:";

/// A session is one run, however often it was paused.
Profile read_session(const std::string& name, formats::LoadOptions options, Reporter& reporter) {
    const Store store(Store::Missing::refuse);
    const std::vector<Store::Segment> segments = store.segments(name.substr(session_prefix.size()));
    if (segments.size() > 1) options.detail = options.detail.for_later_window();
    Profile profile;
    for (const Store::Segment& segment : segments) {
        options.live = segment.live;
        absorb(profile, formats::load(segment.path, name, options, reporter));
    }
    share_axis(profile);
    join_runs(profile);
    return profile;
}

Profile read_parts(const std::vector<std::string>& paths, const formats::LoadOptions& options, Reporter& reporter) {
    Merger merger(options.detail);
    PartReader reader;
    for (const std::string& path : paths) {
        reporter.progress("reading parts",
                          static_cast<double>(&path - paths.data()) / static_cast<double>(paths.size()));
        if (auto part = reader.read(path, options)) merger.add(std::move(*part));
    }
    Profile profile = merger.take();
    reader.finish(profile);
    return profile;
}

Profile read_files(const std::vector<std::string>& paths, const formats::LoadOptions& options, Reporter& reporter) {
    Merger merger(options.detail);
    Reporter silent;
    for (const std::string& path : paths) {
        reporter.progress("reading traces",
                          static_cast<double>(&path - paths.data()) / static_cast<double>(paths.size()));
        try {
            merger.add(formats::load(path, path, options, silent));
        } catch (const Error& error) {
            throw Error(fmt::format("{}; a folder stands for every file in it", error.what()), error.kind());
        }
    }
    return merger.take();
}

Profile read_folder(const std::string& folder, formats::LoadOptions options, Reporter& reporter) {
    Diagnostics warnings;
    const std::vector<std::string> paths = traces_in(folder, warnings);
    if (paths.size() > 1) options.detail = options.detail.for_later_window();
    Profile profile = (names_a_part(paths.front()) ? read_parts : read_files)(paths, options, reporter);
    profile.warnings.add(warnings);
    return profile;
}

Profile read_one(const std::string& name, const formats::LoadOptions& options, Reporter& reporter) {
    if (name.starts_with(session_prefix)) return read_session(name, options, reporter);
    if (name == "-") return formats::load(name, "standard input", options, reporter);
    return is_folder_of_traces(name) ? read_folder(name, options, reporter)
                                     : formats::load(name, name, options, reporter);
}

}  // namespace

Profile read_traces(const std::vector<std::string>& names, formats::LoadOptions options, Reporter& reporter) {
    const bool has_window = options.detail.window.has_value();
    if (names.size() > 1) options.detail = options.detail.for_later_window();
    if (names.size() > 1 && std::all_of(names.begin(), names.end(), names_a_part)) {
        Profile profile = read_parts(names, options, reporter);
        tell_images_apart(profile);
        share_axis(profile);
        return profile;
    }
    Merger merger(options.detail);
    for (const std::string& name : names) {
        Profile one = read_one(name, options, reporter);
        if (has_window && !one.has_times)
            fail("cannot read {}: its samples have no times, so --time can't select from it", name);
        // Namesakes in different inputs are more likely builds of one program, and belong together.
        tell_images_apart(one);
        merger.add(std::move(one));
    }
    Profile profile = merger.take();
    share_axis(profile);
    return profile;
}

void check_default_trace(Reporter& reporter) {
    const std::optional<Store::Latest> session = Store::latest();
    const std::string advice =
        session ? fmt::format("to read the session, name it: {}{}", session_prefix, session->name) : "";
    struct stat status {};
    if (stat(default_trace, &status) == 0) {
        if (session && session->name == Store::current && session->written > nanoseconds(status.st_mtim))
            reporter.warn(
                fmt::format("this is {}, which is older than the current session; {}", default_trace, advice));
        return;
    }
    const std::string cause = describe_errno();
    const bool has_perf_data = access("perf.data", F_OK) == 0;
    fail("cannot read {}: {}; {}", default_trace, cause,
         session         ? advice
         : has_perf_data ? "to read perf.data, name it"
                         : "make one with `kprof record -- COMMAND`");
}

}  // namespace kprof::inputs
