// Measures what being sampled costs a program: the gaps in a loop that does nothing but read the clock.
//   gaps SECONDS STACK_BYTES
// Prints the median gap in nanoseconds.
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

enum { shortest = 1500, longest = 200000 };
static long counts[longest];

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

int main(int count, char** arguments) {
    if (count < 3) return 2;
    volatile char stack[strtol(arguments[2], NULL, 10)];
    for (size_t i = 0; i < sizeof stack; ++i) stack[i] = 0;
    long gaps = 0;
    for (long last = now(), end = last + (long)(strtod(arguments[1], NULL) * 1e9); last < end;) {
        const long gap = now() - last;
        last += gap;
        if (gap < shortest || gap >= longest) continue;
        ++counts[gap];
        ++gaps;
    }
    long median = 0;
    for (long seen = 0; seen < gaps / 2; ++median) seen += counts[median];
    printf("%ld\n", median);
    return 0;
}
