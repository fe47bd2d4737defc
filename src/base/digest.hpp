#pragma once

#include <md5.h>
#include <sha1.h>

#include <array>
#include <string>

#include "base/bytes.hpp"

namespace kprof {

/// Both are in hexadecimal.
inline std::string md5(Bytes content) {
    std::array<char, MD5_DIGEST_STRING_LENGTH> digest{};
    return MD5Data(reinterpret_cast<const u8*>(content.data()), content.size(), digest.data());
}

inline std::string sha1(Bytes content) {
    std::array<char, SHA1_DIGEST_STRING_LENGTH> digest{};
    return SHA1Data(reinterpret_cast<const u8*>(content.data()), content.size(), digest.data());
}

}  // namespace kprof
