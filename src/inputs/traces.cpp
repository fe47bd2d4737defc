#include "inputs/traces.hpp"

#include <unistd.h>

#include "base/clock.hpp"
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
    Profile profile;
    const Store store(Store::Missing::refuse);
    const std::vector<Store::Segment> segments = store.segments(name.substr(session_prefix.size()));
    if (segments.size() > 1) options.detail = options.detail.for_later_window();
    for (const Store::Segment& segment : segments) {
        options.live = segment.live;
        absorb(profile, formats::load(segment.path, name, options, reporter));
    }
    share_axis(profile);
    join_runs(profile);
    return profile;
}

}  // namespace

Profile read_traces(const std::vector<std::string>& names, formats::LoadOptions options, Reporter& reporter) {
    const bool has_window = options.detail.window.has_value();
    if (names.size() > 1) options.detail = options.detail.for_later_window();
    Profile profile;
    for (const std::string& name : names) {
        Profile one = name.starts_with(session_prefix)
                          ? read_session(name, options, reporter)
                          : formats::load(name, name == "-" ? "standard input" : name, options, reporter);
        if (has_window && !one.has_times)
            fail("cannot read {}: its samples have no times, so --time can't select from it", name);
        // Namesakes in different inputs are more likely builds of one program, and belong together.
        tell_images_apart(one);
        absorb(profile, std::move(one));
    }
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
