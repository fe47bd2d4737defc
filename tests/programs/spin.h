#pragma once

#include <time.h>

#if defined(__clang__)
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// Burns this much CPU time in the function that it stands in, however fast or busy the machine is.
#define SPIN(seconds)                                                        \
    for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;) {     \
        for (unsigned turn = 0; turn < 400000; ++turn) __asm__ volatile(""); \
    }
