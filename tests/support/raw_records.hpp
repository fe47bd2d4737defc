#pragma once

#include <string>
#include <vector>

#include "events/decoder.hpp"

namespace kprof::test {

/// What the kernel wrote to the rings, in time order.
struct RawRecords {
    events::Decoder decoder;
    std::vector<std::string> records;
};

/// Samples the command's user space on cpu-clock, with copies of its stack.
RawRecords record_raw(const std::vector<std::string>& command, bool with_chains = false);

}  // namespace kprof::test
