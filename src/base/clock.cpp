#include "base/clock.hpp"

#include <fstream>
#include <string>

namespace kprof {
namespace {

/// What this process's time namespace adds to CLOCK_MONOTONIC, modulo 2^64.
u64 namespace_offset() {
    std::ifstream offsets("/proc/self/timens_offsets");
    std::string clock;
    timespec offset{};
    while (offsets >> clock >> offset.tv_sec >> offset.tv_nsec) {
        if (clock == "monotonic") return nanoseconds(offset);
    }
    return 0;
}

}  // namespace

u64 monotonic_time() {
    static const u64 offset = namespace_offset();
    return read_clock(CLOCK_MONOTONIC) - offset;
}

}  // namespace kprof
