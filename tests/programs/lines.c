// Valid as C and as C++. Most of `hot` is on one line, which is inlined from `scramble`; the rest is in its cold part.
#include <stdio.h>

#include "spin.h"

static volatile unsigned long sink = 1;

static inline __attribute__((always_inline)) unsigned long scramble(unsigned long x) {
    return x % (x >> 40 | 3) * 0x9e3779b97f4a7c15 + x / (x >> 50 | 5) + 1;  // hottest
}

__attribute__((cold)) KEEP void rare(unsigned long x) { sink = x; }

KEEP void hot(long turns) {
    unsigned long x = sink;
    for (long i = 0; i < turns; ++i) {
        x = scramble(x);  // inlined
        if (__builtin_expect(i % 512 == 0, 0)) {
            rare(x);
            for (int turn = 0; turn < 900; ++turn) __asm__ volatile("");
        }
    }
    sink = x;
}

int main(void) {
    char text[64];
    while (cpu_seconds() < 0.3) hot(100000);
    for (int i = 0; i < 300000; ++i) sink = (unsigned long)snprintf(text, sizeof text, "%d %s %x", i, "and", i);
    return 0;
}
