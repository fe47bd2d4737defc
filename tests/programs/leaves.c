// Its time is in a leaf without a frame, by way of two callers, and in a PLT stub and the edges of a short function.
#include <stdlib.h>

#include "spin.h"

KEEP void leaf(void) {
    for (unsigned turn = 0; turn < 400000; ++turn) __asm__ volatile("");
}

KEEP void left(void) { leaf(); }
KEEP void right(void) { leaf(); }

static long calls;

KEEP long brief(long number) {
    volatile long room[600];
    long expected = room[0] = __atomic_fetch_add(&calls, labs(number), __ATOMIC_SEQ_CST);
    __atomic_compare_exchange_n(&calls, &expected, number, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return room[0];
}

KEEP void calls_library(void) {
    for (long turn = 0; turn < 50000; ++turn) brief(turn);
}

int main(int count, char** arguments) {
    for (const double end = count > 1 ? strtod(arguments[1], NULL) : 1; cpu_seconds() < end;) {
        left();
        right();
        calls_library();
    }
    return 0;
}
