#pragma once

#include <optional>
#include <string>

#include "base/bytes.hpp"

namespace kprof {

enum class Compression { gzip, xz, zstd, lz4_legacy };

std::optional<Compression> detect_compression(Bytes bytes);
/// Throws if the data is damaged, cut short or larger than the limit. What follows the compressed data is ignored.
std::string decompress(Bytes bytes, Compression compression);
std::string gzip(Bytes bytes);

}  // namespace kprof
