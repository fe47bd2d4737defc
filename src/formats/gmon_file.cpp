#include "formats/gmon_file.hpp"

namespace kprof::formats {
namespace {

constexpr u32 bsd_version = 0x00051879;
constexpr std::array<size_t, 2> word_sizes{8, 4};
constexpr std::array<std::endian, 2> byte_orders{std::endian::little, std::endian::big};

/// `bits` is negative for signed counters.
void read_bins(ByteReader in, i32 bits, GmonFile::Histogram& histogram) {
    const size_t size = static_cast<size_t>(std::abs(bits)) / 8;
    histogram.bins = in.remaining() / size;
    if (histogram.high < histogram.low || histogram.bins > histogram.high - histogram.low)
        fail("a histogram's addresses make no sense");
    for (u64 bin = 0; bin < histogram.bins; ++bin) {
        const u64 count = size == 1 ? in.read<u8>() : size == 2 ? in.read<u16>() : in.word(size);
        // High-resolution profiling subtracts its own overhead, which can leave a little less than nothing.
        const bool negative = bits < 0 && count >> (8 * size - 1) != 0;
        if (count != 0 && !negative) histogram.counts.emplace_back(bin, static_cast<double>(count));
    }
}

GmonFile parse_gnu(ByteReader in, size_t word, std::endian order) {
    GmonFile file{"GNU", word};
    while (!in.empty()) {
        const u8 tag = in.read<u8>();
        if (tag == 0) {
            GmonFile::Histogram& histogram =
                file.histograms.emplace_back(GmonFile::Histogram{in.word(word), in.word(word)});
            const u32 bins = in.read<u32>();
            const u32 rate = in.read<u32>();
            if (file.histograms.size() > 1 && rate != file.rate) fail("its histograms have different rates");
            file.rate = rate;
            file.unit = ByteReader(in.take(16).substr(0, 15)).c_string();
            read_bins(ByteReader(in.take(bins, 2), order), 16, histogram);
        } else if (tag == 1) {
            file.arcs.push_back({in.word(word), in.word(word), in.read<u32>()});
        } else if (tag == 2) {
            in.take(in.read<u32>(), 2 * word);
            file.has_block_counts = true;
        } else {
            fail("a record has the unknown tag {}", tag);
        }
    }
    return file;
}

std::optional<GmonFile> parse_bsd(Bytes bytes, size_t word, std::endian order, bool with_version) {
    if (bytes.size() < 2 * word + 24) return std::nullopt;
    ByteReader in(bytes, order);
    GmonFile::Histogram histogram{in.word(word), in.word(word)};
    const u64 end = in.read<u32>();
    if (with_version != (in.read<u32>() == bsd_version)) return std::nullopt;
    GmonFile file{with_version ? "4.4BSD" : "old BSD", word, with_version ? in.read<u32>() : 0};
    i32 bits = with_version ? in.read<i32>() : 0;
    // Elsewhere than on FreeBSD this word is spare, and may hold anything.
    if (bits == 8 || bits == 16 || bits == 32 || bits == 64 || bits == -32 || bits == -64) {
        file.layout = "FreeBSD";
    } else {
        bits = 16;
    }
    const u64 range = histogram.high - histogram.low;
    // A compiler pads the old header of 64-bit words to 24 bytes; gprof doesn't.
    const bool padded = word == 8 && end > 24 && range % (end - 24) == 0;
    const u64 header = 2 * word + (with_version ? 24 : padded ? 8 : 4);
    const bool sizes_fit = end > header && end <= bytes.size() && (bytes.size() - end) % (3 * word) == 0;
    if (!sizes_fit && with_version) fail("it is a BSD gmon.out that is damaged or cut short");
    // Without a version there is only plausibility to go by: a counter for every few bytes of code.
    if (!sizes_fit || (!with_version && (histogram.high <= histogram.low || range < (end - header) / 2 ||
                                         range > 32 * (end - header) || histogram.low % 2 != 0)))
        return std::nullopt;
    read_bins(ByteReader(bytes.substr(header, end - header), order), bits, histogram);
    file.histograms.push_back(std::move(histogram));
    for (ByteReader arcs(bytes.substr(end), order); !arcs.empty();)
        file.arcs.push_back({arcs.word(word), arcs.word(word), arcs.word(word)});
    // On Windows a long has 32 bits, and the padding after it may hold anything.
    const bool has_padding =
        std::any_of(file.arcs.begin(), file.arcs.end(), [](const GmonFile::Arc& arc) { return arc.count >> 44 != 0; });
    for (GmonFile::Arc& arc : file.arcs) arc.count &= has_padding ? UINT32_MAX : UINT64_MAX;
    return file;
}

GmonFile parse_gnu(Bytes bytes) {
    constexpr size_t header = 20;
    if (bytes.size() <= header) fail("it is a gmon.out with nothing after its header");
    const std::endian order = bytes[4] != 0 ? std::endian::little : std::endian::big;
    if (const u32 version = ByteReader(bytes.substr(4), order).read<u32>(); version != 1)
        fail("it is a gmon.out of version {}, and only version 1 is known", version);
    std::string problem;
    for (const size_t word : word_sizes) {
        try {
            return parse_gnu(ByteReader(bytes.substr(header), order), word, order);
        } catch (const Error& error) {
            if (problem.empty()) problem = error.what();
        }
    }
    fail("it is a gmon.out that is damaged or cut short: {}", problem);
}

}  // namespace

std::optional<GmonFile> GmonFile::parse(Bytes bytes) {
    if (bytes.starts_with("gmon") && bytes.substr(0, 8).find('\0') != Bytes::npos) return parse_gnu(bytes);
    for (const bool with_version : {true, false}) {
        for (const size_t word : word_sizes) {
            for (const std::endian order : byte_orders) {
                if (auto file = parse_bsd(bytes, word, order, with_version)) return file;
            }
        }
    }
    return std::nullopt;
}

}  // namespace kprof::formats
