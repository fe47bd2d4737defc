#pragma once

#include <ctime>

#include "base/types.hpp"

namespace kprof {

constexpr u64 microsecond = 1000;
constexpr u64 millisecond = 1000 * microsecond;
constexpr u64 second = 1000 * millisecond;

inline u64 nanoseconds(const timespec& time) {
    return static_cast<u64>(time.tv_sec) * second + static_cast<u64>(time.tv_nsec);
}

inline u64 read_clock(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return nanoseconds(now);
}

/// The clock that live records are stamped with, which no time namespace shifts.
u64 monotonic_time();
inline u64 unix_time() { return read_clock(CLOCK_REALTIME); }

}  // namespace kprof
