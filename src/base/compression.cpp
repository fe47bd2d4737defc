#include "base/compression.hpp"

#include <lz4.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>
#define ZLIB_CONST
#include <zlib.h>

#include <memory>
#include <span>
#include <vector>

#include "base/limits.hpp"

namespace kprof {
namespace {

constexpr int gzip_window = 16 + MAX_WBITS;

/// Collects output in blocks: one growing string would need three times the limit before it could refuse a bomb.
class Blocks {
public:
    std::span<char> room(size_t least = 1) {
        constexpr size_t block_size = size_t{1} << 20;
        if (total_ > limits::inflated_bytes)
            fail("it unpacks to more than the limit of {} MiB", limits::inflated_bytes >> 20);
        if (blocks_.empty() || blocks_.back().size() - used_ < least) {
            if (!blocks_.empty()) blocks_.back().resize(used_);
            blocks_.emplace_back(std::max(block_size, 2 * least), '\0');
            used_ = 0;
        }
        return std::span(blocks_.back()).subspan(used_);
    }

    void keep(size_t size) {
        used_ += size;
        total_ += size;
    }

    [[nodiscard]] std::string joined() const {
        std::string whole;
        whole.reserve(total_);
        for (const std::string& block : blocks_) whole.append(block, 0, total_ - whole.size());
        return whole;
    }

private:
    std::vector<std::string> blocks_;
    size_t used_ = 0;
    u64 total_ = 0;
};

/// The outcome of one call to a library's decoder.
struct Step {
    size_t read = 0;
    size_t written = 0;
    bool is_last = false;
    bool is_damaged = false;
};

/// Takes one part off the front of `rest`.
void unpack_part(std::string_view format, Bytes& rest, Blocks& out, const auto& decode) {
    constexpr size_t largest_read = size_t{1} << 30;
    for (Step step; !step.is_last;) {
        step = decode(rest.substr(0, largest_read), out.room());
        if (step.is_damaged) fail("its {} data is damaged", format);
        if (!step.is_last && step.read + step.written == 0) fail("its {} data is cut short", format);
        rest.remove_prefix(step.read);
        out.keep(step.written);
    }
}

void unpack_gzip(Bytes& rest, Blocks& out) {
    z_stream stream{};
    if (inflateInit2(&stream, gzip_window) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
    unpack_part("gzip", rest, out, [&stream](Bytes in, std::span<char> room) {
        stream.next_in = reinterpret_cast<const Bytef*>(in.data());
        stream.avail_in = static_cast<uInt>(in.size());
        stream.next_out = reinterpret_cast<Bytef*>(room.data());
        stream.avail_out = static_cast<uInt>(room.size());
        const int status = inflate(&stream, Z_NO_FLUSH);
        if (status == Z_MEM_ERROR) throw std::bad_alloc();
        return Step{in.size() - stream.avail_in, room.size() - stream.avail_out, status == Z_STREAM_END,
                    status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR};
    });
}

void unpack_xz(Bytes& rest, Blocks& out) {
    lzma_stream stream{};
    if (lzma_auto_decoder(&stream, UINT64_MAX, 0) != LZMA_OK) throw std::bad_alloc();
    const std::unique_ptr<lzma_stream, decltype(&lzma_end)> owner(&stream, lzma_end);
    unpack_part("xz", rest, out, [&stream](Bytes in, std::span<char> room) {
        stream.next_in = reinterpret_cast<const u8*>(in.data());
        stream.avail_in = in.size();
        stream.next_out = reinterpret_cast<u8*>(room.data());
        stream.avail_out = room.size();
        const lzma_ret status = lzma_code(&stream, LZMA_RUN);
        if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
        return Step{in.size() - stream.avail_in, room.size() - stream.avail_out, status == LZMA_STREAM_END,
                    status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR};
    });
}

void unpack_zstd(Bytes& rest, Blocks& out) {
    const ZstdContext context = make_zstd_context();
    // As `zstd --long` may need.
    ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    unpack_part("zstd", rest, out, [&context](Bytes bytes, std::span<char> room) {
        ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
        ZSTD_outBuffer block{room.data(), room.size(), 0};
        const size_t status = ZSTD_decompressStream(context.get(), &block, &in);
        return Step{in.pos, block.pos, status == 0, is_zstd_error(status)};
    });
}

void unpack_lz4(Bytes& rest, Blocks& out) {
    LZ4F_dctx* context = nullptr;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) != 0) throw std::bad_alloc();
    const std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> owner(context,
                                                                                     LZ4F_freeDecompressionContext);
    unpack_part("LZ4", rest, out, [context](Bytes in, std::span<char> room) {
        size_t read = in.size();
        size_t written = room.size();
        const size_t status = LZ4F_decompress(context, room.data(), &written, in.data(), &read, nullptr);
        return Step{read, written, status == 0, LZ4F_isError(status) != 0};
    });
}

/// It has no end mark: its blocks go on for as long as what follows can be the size of one.
void unpack_legacy_lz4(Bytes& rest, Blocks& out) {
    constexpr int block_size = 8 << 20;
    ByteReader in(rest.substr(4));
    while (in.remaining() > 4 && ByteReader(in).read<u32>() - 1 < LZ4_COMPRESSBOUND(block_size)) {
        // The mark of another format can pass for a size.
        if (ByteReader(in).read<u32>() > in.remaining() && detect_compression(in.rest())) break;
        const u32 packed = in.read<u32>();
        if (packed > in.remaining()) fail("its LZ4 data is cut short");
        const int size = LZ4_decompress_safe(in.take(packed).data(), out.room(block_size).data(),
                                             static_cast<int>(packed), block_size);
        if (size < 0) fail("its LZ4 data is damaged");
        out.keep(static_cast<size_t>(size));
    }
    rest = in.rest();
}

}  // namespace

ZstdContext make_zstd_context() {
    ZstdContext context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (!context) throw std::bad_alloc();
    return context;
}

bool is_zstd_error(size_t result) {
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    return ZSTD_isError(result) != 0;
}

std::optional<Compression> detect_compression(Bytes bytes) {
    if (bytes.size() < 4) return std::nullopt;
    if (bytes.starts_with("\x1f\x8b\x08")) return Compression::gzip;
    if (bytes.starts_with("\3757zXZ") || bytes.starts_with(Bytes("\x5d\0\0", 3))) return Compression::xz;
    const u32 magic = ByteReader(bytes).read<u32>();
    if (magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        return Compression::zstd;
    if (bytes.starts_with("\x04\x22\x4d\x18")) return Compression::lz4;
    if (bytes.starts_with("\x02\x21\x4c\x18")) return Compression::lz4_legacy;
    return std::nullopt;
}

std::string decompress(Bytes bytes, Trailer trailer) {
    constexpr std::array unpackers{unpack_gzip, unpack_xz, unpack_zstd, unpack_lz4, unpack_legacy_lz4};
    Blocks out;
    while (const auto compression = detect_compression(bytes)) {
        unpackers.at(static_cast<size_t>(*compression))(bytes, out);
        bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
    }
    if (trailer == Trailer::refuse && bytes.find_first_not_of("\r\n") != Bytes::npos)
        fail("{} bytes that are not compressed follow its compressed data", bytes.size());
    return out.joined();
}

std::string gzip(Bytes bytes) {
    if (bytes.size() > limits::inflated_bytes) fail("the profile is too large to compress; select less of it");
    z_stream stream{};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        throw std::bad_alloc();
    const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);
    std::string packed(deflateBound(&stream, bytes.size()), '\0');
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END) fail("gzip compression failed");
    packed.resize(stream.total_out);
    return packed;
}

}  // namespace kprof
