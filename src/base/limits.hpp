#pragma once

#include <string_view>

#include "base/error.hpp"
#include "base/types.hpp"

/// Bounds on what an input may claim. kprof(1) lists them under LIMITS.
namespace kprof::limits {

constexpr u64 stack_depth = 16'384;
constexpr u64 stack_nodes = u64{1} << 27;
constexpr u64 frames = u64{1} << 25;
constexpr u64 functions = u64{1} << 23;
constexpr u64 threads = u64{1} << 23;
/// Distinct combinations of the values of a tracepoint's fields.
constexpr u64 field_sets = u64{1} << 23;
constexpr u64 images = u64{1} << 20;
constexpr u64 runs = u64{1} << 20;
constexpr u64 arguments = u64{1} << 16;
/// Of a time axis.
constexpr u64 intervals = 100'000;
/// That the intervals may cut off waits.
constexpr u64 pieces = 3'000'000;
constexpr u64 events = 4096;
constexpr u64 name_bytes = u64{1} << 20;
constexpr u64 chunk_bytes = u64{64} << 20;
/// For a file that has to be decompressed as a whole, or that arrives through a pipe.
constexpr u64 inflated_bytes = u64{1} << 30;

/// For the weight or the count of a sample, whatever its sign.
constexpr double amount = 0x1p100;

inline std::string_view checked_name(std::string_view name) {
    if (name.size() > name_bytes) fail("a name is longer than the limit of {} bytes", name_bytes);
    return name;
}

/// For a file that is decompressed piece by piece. Copies of stacks really do shrink a thousandfold.
constexpr bool plausible_inflation(u64 packed, u64 unpacked) { return unpacked <= inflated_bytes + packed * 4096; }

}  // namespace kprof::limits
