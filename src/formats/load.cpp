#include "formats/load.hpp"

#include "base/compression.hpp"
#include "base/input_file.hpp"
#include "base/text.hpp"
#include "formats/readers.hpp"
#include "profile/namesakes.hpp"
#include "trace/reader.hpp"

namespace kprof::formats {
namespace {

/// Binary formats have a NUL among their first bytes, except pprof's, so text that starts like one is still text.
bool starts_as_text(Bytes bytes) {
    const Bytes start = bytes.substr(0, 4096);
    return !contains(start, {"\0", 1}) && start.find_first_of(" ;\t") != Bytes::npos;
}

Profile parse_unpacked(const Source& source) {
    const Bytes bytes = source.bytes;
    if (bytes.empty()) fail("it is empty");
    if (trace::is_trace(bytes))
        return trace::read(bytes, source.name, {source.options.detail, source.options.live, source.advanced});
    if (bytes.starts_with("\177ELF"))
        fail("it is an executable, not a profile; to see only its samples, use -d {}", base_name(source.name));
    if (bytes.starts_with("BZh") && bytes.substr(3).find("1AY&SY") == 1)
        fail("it is compressed with bzip2; pipe it in, as in `bzcat FILE | kprof report -`");
    if (!starts_as_text(bytes)) {
        if (is_perf_data(bytes)) return read_perf_data(source);
        if (is_gperftools(bytes)) return read_gperftools(source);
        if (auto gmon = read_gmon(source)) return std::move(*gmon);
    }
    if (is_pprof(bytes)) return read_pprof(source);
    return is_perf_script(bytes) ? read_perf_script(source) : read_folded(source);
}

Profile parse_by_content(const Source& source) {
    // A pprof profile is compressed already, and may be again when it is archived.
    constexpr int most_layers = 3;
    std::string unpacked;
    Source inner = source;
    for (int layer = 0; !trace::is_trace(inner.bytes) && detect_compression(inner.bytes); ++layer) {
        if (layer == most_layers) fail("it is compressed more than {} times over", most_layers);
        inner.bytes = unpacked = decompress(inner.bytes);
        inner.advanced = [](size_t) {};
    }
    return parse_unpacked(inner);
}

}  // namespace

Profile parse(const Source& source) {
    try {
        Profile profile = parse_by_content(source);
        for (Origin& origin : profile.origins) origin.source = source.name;
        tell_events_apart(profile.events, profile.warnings);
        if (source.options.detail.window && !profile.has_times)
            fail("its samples have no times, so --time can't select from it");
        return profile;
    } catch (const Error& error) {
        throw Error(fmt::format("cannot read {}: {}", source.name, error.what()), error.kind());
    } catch (const std::bad_alloc&) {
        fail("cannot read {}: it needs more memory than there is", source.name);
    }
}

bool is_perf_folder(const std::string& path) {
    const Descriptor head = open_regular(path + "/data");
    return head && is_perf_data(read_at(head, 0, 8));
}

Profile load(const std::string& path, const std::string& name, const LoadOptions& options, Reporter& reporter) {
    constexpr size_t step = size_t{8} << 20;
    const std::string own_path = is_perf_folder(path) ? path + "/data" : path;
    const InputFile file(own_path);
    size_t released = 0;
    const auto advanced = [&](size_t done) {
        reporter.progress("reading " + name, static_cast<double>(done) / static_cast<double>(file.bytes().size()));
        if (done >= released + step) file.release_before(released = done);
    };
    try {
        Profile profile = parse({file.bytes(), name, options, advanced, own_path});
        file.require_unchanged();
        return profile;
    } catch (const Error&) {
        // That would be the cause of whatever else seems wrong.
        file.require_unchanged();
        throw;
    }
}

}  // namespace kprof::formats
