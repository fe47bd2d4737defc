#include "trace/reader.hpp"

#include <zstd.h>

#include "base/compression.hpp"
#include "base/limits.hpp"
#include "profile/merge.hpp"
#include "profile/run_times.hpp"
#include "trace/chunk_decoder.hpp"

namespace kprof::trace {
namespace {

constexpr Bytes frame_magic = "\x28\xb5\x2f\xfd";

class FileReader {
public:
    FileReader(Bytes bytes, const std::string& name, const ReadOptions& options)
        : bytes_(bytes), name_(name), options_(options) {}

    Profile read_all() {
        Profile whole;
        while (position_ < bytes_.size()) absorb(whole, read_one_trace());
        if (chunks_read_ == 0) fail("the trace {}, and nothing after its header can be read", last_fault_);
        return whole;
    }

private:
    [[nodiscard]] Bytes rest() const { return bytes_.substr(position_); }

    /// Returns the version, or "" for a damaged header.
    std::string read_header() {
        if (rest().size() < header_size) fail("the trace is cut short inside its header");
        ByteReader in(rest().substr(header_start.size()));
        const u16 major = in.read<u16>();
        const u16 minor = in.read<u16>();
        const bool intact = rest().starts_with(make_header(major, minor));
        if (intact && (major < oldest_major_version || major > major_version)) {
            fail("the trace has format version {}, and this kprof reads versions {} to {}; use a newer kprof", major,
                 oldest_major_version, major_version);
        }
        position_ += header_size;
        return intact ? fmt::format("{}.{}", major, minor) : "";
    }

    Bytes unpack(size_t packed_size) {
        const u64 size = ZSTD_getFrameContentSize(rest().data(), packed_size);
        if (size > limits::chunk_bytes)
            fail("a chunk does not say its size, or is beyond the limit of {} MiB", limits::chunk_bytes >> 20);
        constexpr u8 checksum_flag = 4;
        if ((static_cast<u8>(rest()[frame_magic.size()]) & checksum_flag) == 0) fail("a chunk has no checksum");
        unpacked_ += size;
        if (!limits::plausible_inflation(position_, unpacked_)) {
            position_ = bytes_.size();
            fail("it unpacks to far more than any real trace");
        }
        if (buffer_.size() < size) buffer_.resize(size);
        const size_t got = ZSTD_decompressDCtx(context_.get(), buffer_.data(), size, rest().data(), packed_size);
        if (is_zstd_error(got) || got != size) fail("a chunk fails its checksum");
        return {buffer_.data(), size};
    }

    /// Moves to the next thing that looks like a chunk or a trace.
    void resynchronise() {
        while (++position_ < bytes_.size() && !rest().starts_with(frame_magic) && !rest().starts_with(header_start)) {
        }
        position_ = std::min(position_, bytes_.size());
    }

    /// Returns what was wrong, if anything.
    std::string read_chunk(ChunkDecoder& decoder) {
        const size_t start = position_;
        const size_t packed_size = ZSTD_findFrameCompressedSize(rest().data(), rest().size());
        const bool framed = ZSTD_isError(packed_size) == 0 && rest().starts_with(frame_magic);
        try {
            if (!framed) fail("no chunk starts there");
            decoder.decode(unpack(packed_size));
            position_ += packed_size;
            ++chunks_read_;
            return "";
        } catch (const Error& error) {
            resynchronise();
            if (!framed && position_ == bytes_.size() && !decoder.closed()) return "";
            decoder.note_gap();
            return fmt::format("is damaged at byte {} ({})", start, error.what());
        }
    }

    Profile read_one_trace() {
        Profile profile;
        // Room that is never used costs nothing, while each move to a larger place costs page faults.
        profile.stacks.reserve(std::min(rest().size(), size_t{1} << 22));
        Tally tally(profile, options_.detail);
        ChunkDecoder decoder(profile, tally);
        const bool header_is_cut = chunks_read_ != 0 && rest().size() < header_size;
        if (header_is_cut) position_ = bytes_.size();
        const std::string version = header_is_cut ? "" : read_header();
        std::string fault = version.empty() ? "has a damaged header" : "";
        while (position_ < bytes_.size() && !rest().starts_with(header_start)) {
            const std::string problem = read_chunk(decoder);
            if (fault.empty()) fault = problem;
            options_.advanced(position_);
        }
        if (fault.empty() && decoder.has_gaps()) fault = "is damaged (a chunk is missing)";
        if (fault.empty() && !decoder.closed() && !options_.live)
            fault = "is cut short (the recorder died or is still running, or the copy is partial)";
        if (!fault.empty()) {
            last_fault_ = fault;
            profile.complete = false;
            profile.warnings.add(fmt::format("{} {}; only what could be verified is shown", name_, fault));
        }
        if (decoder.met_newer_kinds())
            profile.warnings.add(
                fmt::format(
                    "{} holds kinds of data that this kprof doesn't know, which are left out or shown as plain samples",
                    name_),
                "use a newer kprof");
        profile.origins.front().format = "kprof " + (version.empty() ? "?" : version);
        return profile;
    }

    Bytes bytes_;
    const std::string& name_;
    const ReadOptions& options_;
    ZstdContext context_ = make_zstd_context();
    std::string buffer_;
    std::string last_fault_;
    size_t position_ = 0;
    u64 unpacked_ = 0;
    u64 chunks_read_ = 0;
};

}  // namespace

bool is_trace(Bytes bytes) {
    return bytes.starts_with(header_start.substr(0, 8)) || (bytes.size() >= 4 && header_start.starts_with(bytes)) ||
           (bytes.size() >= header_start.size() && bytes.substr(8, 8) == header_start.substr(8));
}

Profile read(Bytes bytes, const std::string& name, const ReadOptions& options) {
    Profile profile = FileReader(bytes, name, options).read_all();
    if (!options.detail.window || has_one_axis(profile)) return profile;
    ReadOptions whole = options;
    whole.detail = options.detail.for_later_window();
    return FileReader(bytes, name, whole).read_all();
}

}  // namespace kprof::trace
