#pragma once

#include <memory>
#include <string>
#include <vector>

#include "trace/format.hpp"

struct ZSTD_CCtx_s;

namespace kprof::trace {

/// Gathers sections and packs them into one checksummed zstd frame.
class ChunkBuilder {
public:
    ChunkBuilder();

    /// A section is a head and then columns or blobs, each of which is sized.
    void add(Section tag, Bytes head, const std::vector<Bytes>& planes = {});
    [[nodiscard]] bool empty() const { return pieces_.empty(); }
    /// Starts the next chunk.
    std::string finish();

private:
    std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
    std::vector<std::string> pieces_;
    u64 sequence_ = 0;
};

}  // namespace kprof::trace
