// Calls of a known length. `step` takes USUAL microseconds, and 200 times as long once in a hundred calls.
// Usage: timed steps|threads|recursions|jumps|leaps|storm COUNT USUAL
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "spin.h"

static long count;
static long usual;
static jmp_buf way_back;

static long microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

KEEP void busy_for(long length) {
    for (const long end = microseconds() + length; microseconds() < end;) {
    }
}

KEEP void step(long number) { busy_for(number % 100 == 50 ? 200 * usual : usual); }

KEEP void descend(int depth) {  // NOLINT(misc-no-recursion)
    if (depth > 1) descend(depth - 1);
    busy_for(usual);
}

// The compiler makes this call a jump.
__attribute__((noinline)) void hand_over(void) { busy_for(usual); }

KEEP void leap(long number) {
    if (number % 4 == 0) longjmp(way_back, 1);
    busy_for(usual);
}

KEEP void leap_and_land(long number) {
    if (setjmp(way_back) == 0) leap(number);
}

KEEP long quick(long number) { return number + 1; }

KEEP void* steps(void* unused) {
    for (long number = 0; number < count; ++number) step(number);
    return unused;
}

int main(int words, char** arguments) {
    if (words < 4) return 1;
    count = strtol(arguments[2], NULL, 10);
    usual = strtol(arguments[3], NULL, 10);
    pthread_t other = 0;
    if (strcmp(arguments[1], "threads") == 0) pthread_create(&other, NULL, steps, NULL);
    if (other != 0 || strcmp(arguments[1], "steps") == 0) steps(NULL);
    if (other != 0) pthread_join(other, NULL);
    for (long number = 0; number < count; ++number) {
        if (strcmp(arguments[1], "recursions") == 0) descend(5);
        if (strcmp(arguments[1], "jumps") == 0) hand_over(), busy_for(5 * usual);
        if (strcmp(arguments[1], "leaps") == 0) leap_and_land(number);
        if (strcmp(arguments[1], "storm") == 0) quick(number);
    }
    return 0;
}
