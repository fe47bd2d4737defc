#include "formats/gmon_symbols.hpp"
#include "formats/readers.hpp"
#include "profile/interner.hpp"

namespace kprof::formats {
namespace {

class GmonReader {
public:
    GmonReader(const Source& source, const GmonFile& file)
        : source_(source),
          file_(file),
          symbols_(source.options.binary, file),
          profile_(blank_profile(fmt::format("gmon.out, {}, {}-bit", file.layout, 8 * file.word_size))),
          tally_(profile_, source.options.detail),
          image_(interner_.image(symbols_.image())) {}

    Profile read() {
        constexpr u32 usual_rate = 100;
        const bool is_time = file_.unit == "seconds";
        const double weight = (is_time ? 1e9 : 1) / (file_.rate != 0 ? file_.rate : usual_rate);
        profile_.events.push_back({is_time ? "cpu" : file_.unit, is_time ? "nanoseconds" : "count", file_.rate});
        const auto calls = static_cast<EventId>(profile_.events.size());
        if (!file_.arcs.empty()) profile_.events.push_back(Event::counted_calls());
        for (const GmonFile::Histogram& histogram : file_.histograms) {
            for (const auto& [bin, count] : histogram.counts) add_bin(histogram, bin, count, weight);
        }
        for (const GmonFile::Arc& arc : file_.arcs) {
            const StackId stack =
                interner_.stack(interner_.stack(empty_stack, frame_at(arc.caller)), frame_at(arc.callee));
            tally_.add({.event = calls,
                        .stack = stack,
                        .count = static_cast<double>(arc.count),
                        .weight = static_cast<double>(arc.count)});
        }
        if (file_.rate == 0 && !file_.histograms.empty())
            profile_.warnings.add(
                fmt::format("{} doesn't give its sampling rate, so {} Hz is assumed", source_.name, usual_rate));
        if (file_.has_block_counts)
            profile_.warnings.add(fmt::format("the basic-block counts in {} are left out", source_.name));
        if (profile_.events.front().samples == 0) {
            profile_.warnings.add(
                fmt::format("the histogram of {} is empty: the program ran for less than one tick, or spent its time "
                            "in libraries or the kernel, which -pg doesn't see",
                            source_.name));
        }
        if (source_.options.binary.empty()) {
            profile_.warnings.add("a gmon.out holds no names", "say which program wrote it with --binary");
        } else {
            profile_.warnings.add(
                fmt::format("names from {} are unverified: a gmon.out has no build-id, though its addresses fit",
                            source_.options.binary));
        }
        return std::move(profile_);
    }

private:
    FrameId frame_at(u64 address) {
        const auto extent = symbols_.find(address);
        return interner_.frame({.function = extent ? interner_.function(image_, extent->name, extent->start)
                                                   : interner_.function(image_, ""),
                                .address = address});
    }

    /// A bin that straddles functions is split in proportion; padding between them gets nothing.
    void add_bin(const GmonFile::Histogram& histogram, u64 bin, double count, double weight) {
        constexpr u64 widest_bin = 4096;
        // gprof counts addresses in pairs of bytes, and its rounding is followed here.
        const double pairs_in_bin =
            static_cast<double>((histogram.high - histogram.low) >> 1) / static_cast<double>(histogram.bins);
        const auto edge = [&](u64 index) {
            return histogram.low + 2 * static_cast<u64>(pairs_in_bin * static_cast<double>(index));
        };
        const u64 start = edge(bin);
        const u64 end = start + std::clamp<u64>(edge(bin + 1) - start, 1, widest_bin);
        std::vector<std::pair<u64, u64>> pieces;
        u64 covered = 0;
        for (u64 address = start; address < end;) {
            const auto extent = symbols_.find(address);
            const u64 size = extent ? std::min(extent->size - (address - extent->start), end - address) : 1;
            if (extent) covered += pieces.emplace_back(address, size).second;
            address += size;
        }
        if (pieces.empty()) covered = pieces.emplace_back(start, 1).second;
        for (const auto& [address, size] : pieces) {
            const double part = count * static_cast<double>(size) / static_cast<double>(covered);
            tally_.add(
                {.stack = interner_.stack(empty_stack, frame_at(address)), .count = part, .weight = part * weight});
        }
    }

    const Source& source_;
    const GmonFile& file_;
    GmonSymbols symbols_;
    Profile profile_;
    Interner interner_{profile_};
    Tally tally_;
    ImageId image_;
};

}  // namespace

std::optional<Profile> read_gmon(const Source& source) {
    const auto file = GmonFile::parse(source.bytes);
    return file ? std::optional(GmonReader(source, *file).read()) : std::nullopt;
}

}  // namespace kprof::formats
