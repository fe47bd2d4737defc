#include "events/traced_calls.hpp"

#include <linux/perf_event.h>

#include "base/container.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "events/sysfs_events.hpp"

namespace kprof::events {

EventSpec call_counting_event(const std::vector<std::string>& globs, const SystemRoots& roots) {
    const std::string folder = tracing_folder(roots);
    if (is_in_user_namespace(roots)) fail("--count-calls needs the host's root, so record from there");
    if (folder.empty())
        fail("--count-calls needs tracefs; {}",
             is_in_container(roots)
                 ? "start the container with `-v /sys/kernel/tracing:/sys/kernel/tracing`, and run kprof as its root"
                 : "run as root, after `mount -t tracefs tracefs /sys/kernel/tracing`");
    const auto id = tracepoint_id(roots, "ftrace:function");
    const auto listing = read_file(folder + "/available_filter_functions");
    if (!id || !listing) fail("--count-calls needs root, and a kernel built with CONFIG_FUNCTION_TRACER");

    std::vector<std::string> functions;
    for (std::string_view line : split(*listing, '\n')) functions.emplace_back(next_word(line));
    for (const std::string& glob : globs) {
        // Anything else would be read as part of the filter's grammar.
        const bool plain =
            lower_case(glob).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.*?[]-") == std::string::npos;
        if (!plain || std::none_of(functions.begin(), functions.end(),
                                   [&glob](const std::string& name) { return glob_match(glob, name); })) {
            fail("--count-calls '{}' matches no kernel function that can be traced{}", glob, suggest(glob, functions));
        }
    }
    return {.name = "calls",
            .encodings = {{PERF_TYPE_TRACEPOINT, *id}},
            .role = Role::calls,
            .period = 1,
            .filter = "ip == " + join(globs, " ")};
}

TracedCall decode_call(Bytes raw) {
    constexpr size_t common_fields = 8;
    ByteReader in(raw, std::endian::native);
    in.skip(common_fields);
    return {{in.word(sizeof(long))}, {in.word(sizeof(long))}};
}

}  // namespace kprof::events
