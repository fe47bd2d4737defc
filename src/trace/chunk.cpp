#include "trace/chunk.hpp"

#include <zstd.h>

namespace kprof::trace {
namespace {

constexpr int compression_level = 1;
/// A piece this large earns an entropy table of its own, which is what ending a zstd block gives it.
constexpr size_t own_block_size = 200;

}  // namespace

ChunkBuilder::ChunkBuilder() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    if (!context_) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, compression_level);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

void ChunkBuilder::add(Section tag, Bytes head, const std::vector<Bytes>& planes) {
    const size_t opening = pieces_.size();
    pieces_.emplace_back();
    size_t size = head.size();
    for (const Bytes plane : planes) {
        ByteWriter piece;
        piece.sized(plane);
        size += pieces_.emplace_back(piece.bytes()).size();
    }
    ByteWriter out;
    if (opening == 0) out.varint(sequence_++);
    out.varint(static_cast<u64>(tag));
    out.varint(size);
    out.append(head);
    pieces_[opening] = out.bytes();
}

std::string ChunkBuilder::finish() {
    size_t total = 0;
    for (const std::string& piece : pieces_) total += piece.size();
    ZSTD_CCtx_setPledgedSrcSize(context_.get(), total);
    std::string frame(ZSTD_compressBound(total) + 16 * pieces_.size(), '\0');
    ZSTD_outBuffer out{frame.data(), frame.size(), 0};
    for (const std::string& piece : pieces_) {
        ZSTD_inBuffer in{piece.data(), piece.size(), 0};
        const ZSTD_EndDirective directive = &piece == &pieces_.back()        ? ZSTD_e_end
                                            : piece.size() >= own_block_size ? ZSTD_e_flush
                                                                             : ZSTD_e_continue;
        const size_t status = ZSTD_compressStream2(context_.get(), &out, &in, directive);
        if (ZSTD_isError(status) != 0 || in.pos != in.size || (directive == ZSTD_e_end && status != 0)) {
            fail("cannot compress the trace: {}", ZSTD_getErrorName(status));
        }
    }
    pieces_.clear();
    frame.resize(out.pos);
    return frame;
}

}  // namespace kprof::trace
