#pragma once

#include <cstring>

#include "base/bytes.hpp"

namespace kprof::unwind {

/// The part of a stack that was copied.
struct StackCopy {
    u64 start = 0;
    Bytes bytes;
    /// The last address that the copy didn't reach.
    mutable u64 missed = 0;

    /// Leaves `value` alone where the copy doesn't reach.
    template <typename Word>
    bool read(u64 address, Word& value) const {
        if (bytes.size() < sizeof value || address - start > bytes.size() - sizeof value) {
            missed = address;
            return false;
        }
        std::memcpy(&value, bytes.data() + (address - start), sizeof value);
        return true;
    }
};

}  // namespace kprof::unwind
