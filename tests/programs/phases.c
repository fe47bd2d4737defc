// Spends a stretch of the clock in each of its phases, and prints when each began and ended, in Unix time.
// A phase is a letter and its milliseconds: a, b or c to be busy in that function, s to sleep.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#define BUSY(name)                                                               \
    KEEP void name(double end) {                                                 \
        while (now() < end) {                                                    \
            for (unsigned turn = 0; turn < 100000; ++turn) __asm__ volatile(""); \
        }                                                                        \
    }

BUSY(phase_a)
BUSY(phase_b)
BUSY(phase_c)

KEEP void phase_s(double end) { usleep((useconds_t)((end - now()) * 1e6)); }

int main(int count, char** words) {
    for (int i = 1; i < count; ++i) {
        const char name = words[i][0];
        const double start = now();
        (name == 'a'   ? phase_a
         : name == 'b' ? phase_b
         : name == 'c' ? phase_c
                       : phase_s)(start + strtod(words[i] + 1, NULL) / 1e3);
        printf("phase_%c %.6f %.6f\n", name, start, now());
    }
    return 0;
}
