#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/bytes.hpp"

struct ZSTD_DCtx_s;

namespace kprof {

enum class Compression { gzip, xz, zstd, lz4, lz4_legacy };

std::optional<Compression> detect_compression(Bytes bytes);

/// What to do about bytes, other than padding, that follow the compressed data.
enum class Trailer { refuse, ignore };

/// Unpacks one part after another, each in any of the formats. Throws if one is damaged or cut short, or if together
/// they are larger than the limit.
std::string decompress(Bytes bytes, Trailer trailer = Trailer::refuse);

std::string gzip(Bytes bytes);

/// For the readers that drive zstd themselves. Both throw when memory runs out, which must not pass for damage.
using ZstdContext = std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)>;
ZstdContext make_zstd_context();
bool is_zstd_error(size_t result);

}  // namespace kprof
