#pragma once

#include "base/types.hpp"

namespace kprof {

/// Tells apart files that share a build-id: where the code lies, and a checksum of it. Stripping or patching a file's
/// headers leaves it as it is.
struct CodePrint {
    u64 start = 0;
    /// 0 if none was taken.
    u64 size = 0;
    u32 checksum = 0;

    explicit operator bool() const { return size != 0; }
    auto operator<=>(const CodePrint&) const = default;  // NOLINT(modernize-use-nullptr): it sees the implicit 0
};

}  // namespace kprof
