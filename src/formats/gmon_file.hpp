#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace kprof::formats {

/// The content of a gmon.out, in any of its layouts.
struct GmonFile {
    struct Histogram {
        u64 low = 0;
        u64 high = 0;
        u64 bins = 0;
        /// The bins that aren't empty.
        std::vector<std::pair<u64, double>> counts;
    };
    struct Arc {
        u64 caller = 0;
        u64 callee = 0;
        u64 count = 0;
    };

    std::string layout;
    size_t word_size = 8;
    /// Counts to a unit; 0 where the layout doesn't say.
    u32 rate = 0;
    std::string unit = "seconds";
    std::vector<Histogram> histograms;
    std::vector<Arc> arcs;
    bool has_block_counts = false;

    /// The word size and byte order are found by trying each. Nothing if it is no gmon.out; throws if it is a bad one.
    static std::optional<GmonFile> parse(Bytes bytes);
};

}  // namespace kprof::formats
