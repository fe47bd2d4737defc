#include "formats/load.hpp"

#include "base/compression.hpp"
#include "base/input_file.hpp"
#include "base/text.hpp"
#include "formats/readers.hpp"
#include "trace/reader.hpp"

namespace kprof::formats {
namespace {

Profile parse_unpacked(const Source& source) {
    const Bytes bytes = source.bytes;
    if (bytes.empty()) fail("it is empty");
    if (trace::is_trace(bytes))
        return trace::read(bytes, source.name, {source.options.detail, source.options.live, source.advanced});
    if (bytes.starts_with("\177ELF"))
        fail("it is an executable, not a profile; to see only its samples, use -d {}", base_name(source.name));
    if (detect_compression(bytes)) fail("it is compressed twice");
    if (is_perf_data(bytes)) return read_perf_data(source);
    if (is_gperftools(bytes)) return read_gperftools(source);
    if (auto gmon = read_gmon(source)) return std::move(*gmon);
    return is_pprof(bytes) ? read_pprof(source) : read_folded(source);
}

Profile parse_by_content(const Source& source) {
    const auto compression = detect_compression(source.bytes);
    if (!compression) return parse_unpacked(source);
    const std::string unpacked = decompress(source.bytes, *compression);
    return parse_unpacked({unpacked, source.name, source.options});
}

}  // namespace

Profile parse(const Source& source) {
    try {
        Profile profile = parse_by_content(source);
        for (Origin& origin : profile.origins) origin.source = source.name;
        if (source.options.detail.window && !profile.has_times)
            fail("its samples have no times, so --time can't select from it");
        return profile;
    } catch (const Error& error) {
        throw Error(fmt::format("cannot read {}: {}", source.name, error.what()), error.kind());
    } catch (const std::bad_alloc&) {
        fail("cannot read {}: it needs more memory than there is", source.name);
    }
}

Profile load(const std::string& path, const std::string& name, const LoadOptions& options, Reporter& reporter) {
    constexpr size_t step = size_t{8} << 20;
    const InputFile file(path);
    size_t released = 0;
    return parse({file.bytes(), name, options, [&](size_t done) {
                      reporter.progress("reading " + name,
                                        static_cast<double>(done) / static_cast<double>(file.bytes().size()));
                      if (done >= released + step) file.release_before(released = done);
                  }});
}

}  // namespace kprof::formats
