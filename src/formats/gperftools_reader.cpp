#include "base/clock.hpp"
#include "base/limits.hpp"
#include "base/procfs.hpp"
#include "base/text.hpp"
#include "formats/readers.hpp"
#include "profile/interner.hpp"

namespace kprof::formats {
namespace {

struct Encoding {
    size_t word = 8;
    std::endian order = std::endian::little;
};

/// The header is the words 0, 3, 0, the period in microseconds, and 0.
std::optional<Encoding> encoding_of(Bytes bytes) {
    for (const size_t word : {8U, 4U}) {
        for (const std::endian order : {std::endian::little, std::endian::big}) {
            ByteReader in(bytes, order);
            if (bytes.size() >= 5 * word && in.word(word) == 0 && in.word(word) == 3 && in.word(word) == 0 &&
                in.word(word) != 0 && in.word(word) == 0)
                return Encoding{word, order};
        }
    }
    return std::nullopt;
}

/// The copy of /proc/self/maps that ends the file.
std::map<u64, MapsEntry> mapped_files(std::string_view text) {
    std::map<u64, MapsEntry> files;
    while (!text.empty()) {
        const auto entry = parse_mapping(trim(next_line(text)));
        if (entry && entry->executable && !entry->path.empty()) files[entry->start.value] = *entry;
    }
    return files;
}

}  // namespace

bool is_gperftools(Bytes bytes) { return encoding_of(bytes).has_value(); }

Profile read_gperftools(const Source& source) {
    const auto [word, order] = encoding_of(source.bytes).value_or(Encoding());
    ByteReader in(source.bytes, order);
    in.skip(3 * word);
    const double period = static_cast<double>(in.word(word)) * microsecond;
    in.skip(word);
    // The mappings come after the samples, which end with a count of 0.
    ByteReader samples = in;
    for (bool more = true; more;) {
        if (in.remaining() < 3 * word) fail("it is a gperftools profile that is cut short");
        more = in.word(word) != 0;
        in.take(in.word(word), word);
    }
    const std::map<u64, MapsEntry> files = mapped_files(in.rest());

    Profile profile = blank_profile("gperftools");
    profile.events = {{"samples", "count"}, {.name = "cpu", .unit = "nanoseconds", .preferred = true}};
    Interner interner(profile);
    Tally tally(profile, source.options.detail);
    const auto frame_at = [&](u64 address) {
        const auto after = files.upper_bound(address);
        if (after == files.begin() || address >= std::prev(after)->second.end.value) return unknown_frame;
        const MapsEntry& file = std::prev(after)->second;
        const ImageId image = interner.image({.name = std::string(base_name(file.path)),
                                              .path = file.path,
                                              .kind = ImageKind::file,
                                              .addressing = Addressing::file_offset});
        return interner.frame(
            {.function = interner.function(image, ""), .address = address - file.start.value + file.offset.value});
    };
    for (double count = 0; (count = static_cast<double>(samples.word(word))) != 0;) {
        std::vector<FrameId> frames(std::min(samples.word(word), limits::stack_depth + 1));
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
            *frame = frame_at(samples.word(word) - (frame == frames.rbegin() ? 0 : 1));
        const StackId stack = interner.stack(frames);
        tally.add({.event = 0, .stack = stack, .count = count, .weight = count});
        tally.add({.event = 1, .stack = stack, .count = count, .weight = count * period});
    }
    return profile;
}

}  // namespace kprof::formats
