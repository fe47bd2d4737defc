#include "base/compression.hpp"

#include <lz4.h>
#include <lzma.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <memory>
#include <vector>

#include "base/limits.hpp"

namespace kprof {
namespace {

constexpr int gzip_window = 16 + MAX_WBITS;

/// Collects output in blocks: one growing string would need three times the limit before it could refuse a bomb.
class Blocks {
public:
    static constexpr size_t block_size = size_t{1} << 20;

    char* add(size_t size = block_size) {
        if (total_ > limits::inflated_bytes)
            fail("it unpacks to more than the limit of {} MiB", limits::inflated_bytes >> 20);
        return blocks_.emplace_back(size, '\0').data();
    }
    void keep(size_t used) {
        blocks_.back().resize(used);
        if (used < block_size) blocks_.back().shrink_to_fit();
        total_ += used;
    }
    [[nodiscard]] std::string joined() const {
        std::string whole;
        whole.reserve(total_);
        for (const std::string& block : blocks_) whole += block;
        return whole;
    }

private:
    std::vector<std::string> blocks_;
    u64 total_ = 0;
};

void inflate_gzip(Bytes bytes, Blocks& out) {
    if (bytes.size() > limits::inflated_bytes) fail("its gzip data is larger than the limit");
    z_stream stream{};
    if (inflateInit2(&stream, gzip_window) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    while (true) {
        stream.next_out = reinterpret_cast<Bytef*>(out.add());
        stream.avail_out = Blocks::block_size;
        const int status = inflate(&stream, Z_NO_FLUSH);
        out.keep(Blocks::block_size - stream.avail_out);
        if (status == Z_OK) continue;
        if (status != Z_STREAM_END) fail("its gzip data is {}", status == Z_BUF_ERROR ? "cut short" : "damaged");
        if (detect_compression(bytes.substr(bytes.size() - stream.avail_in)) != Compression::gzip) return;
        inflateReset(&stream);
    }
}

void inflate_xz(Bytes bytes, Blocks& out) {
    lzma_stream stream{};
    if (lzma_stream_decoder(&stream, limits::inflated_bytes, 0) != LZMA_OK) throw std::bad_alloc();
    const std::unique_ptr<lzma_stream, decltype(&lzma_end)> owner(&stream, lzma_end);
    stream.next_in = reinterpret_cast<const u8*>(bytes.data());
    stream.avail_in = bytes.size();
    for (lzma_ret status = LZMA_OK; status != LZMA_STREAM_END;) {
        stream.next_out = reinterpret_cast<u8*>(out.add());
        stream.avail_out = Blocks::block_size;
        status = lzma_code(&stream, LZMA_FINISH);
        if (status != LZMA_OK && status != LZMA_STREAM_END) fail("its xz data is damaged or cut short");
        out.keep(Blocks::block_size - stream.avail_out);
    }
}

void inflate_zstd(Bytes bytes, Blocks& out) {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    while (true) {
        ZSTD_outBuffer block{out.add(), Blocks::block_size, 0};
        const size_t status = ZSTD_decompressStream(context.get(), &block, &in);
        if (ZSTD_isError(status) != 0) fail("its zstd data is damaged");
        out.keep(block.pos);
        if (status == 0 && detect_compression(bytes.substr(in.pos)) != Compression::zstd) return;
        if (status != 0 && in.pos == in.size && block.pos < block.size) fail("its zstd data is cut short");
    }
}

void inflate_lz4(Bytes bytes, Blocks& out) {
    constexpr int legacy_block_size = 8 << 20;
    ByteReader in(bytes.substr(4));
    while (in.remaining() > 4) {
        const Bytes block = in.take(in.read<u32>());
        const int size = LZ4_decompress_safe(block.data(), out.add(legacy_block_size), static_cast<int>(block.size()),
                                             legacy_block_size);
        if (size < 0) fail("its LZ4 data is damaged");
        out.keep(static_cast<size_t>(size));
    }
}

}  // namespace

std::optional<Compression> detect_compression(Bytes bytes) {
    if (bytes.starts_with("\x1f\x8b\x08")) return Compression::gzip;
    if (bytes.starts_with("\3757zXZ")) return Compression::xz;
    if (bytes.starts_with("\x28\xb5\x2f\xfd")) return Compression::zstd;
    if (bytes.starts_with("\x02\x21\x4c\x18")) return Compression::lz4_legacy;
    return std::nullopt;
}

std::string decompress(Bytes bytes, Compression compression) {
    Blocks out;
    switch (compression) {
        case Compression::gzip:
            inflate_gzip(bytes, out);
            break;
        case Compression::xz:
            inflate_xz(bytes, out);
            break;
        case Compression::zstd:
            inflate_zstd(bytes, out);
            break;
        case Compression::lz4_legacy:
            inflate_lz4(bytes, out);
            break;
    }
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
