// `ever_new CHILDREN SECONDS` starts that many processes in turn. Each spends that long in stacks that no other has,
// and calls getppid 100 times.
#include <stdlib.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum { depth = 30, calls = 100 };
typedef void Step(unsigned long path, int left);
static Step* const steps[4];

#define STEP(name)                                                                  \
    KEEP static void name(unsigned long path, int left) {                           \
        if (left > 0) steps[path % 4](path / 4, left - 1);                          \
        for (int turn = 0; left == 0 && turn < 20000; ++turn) __asm__ volatile(""); \
    }
STEP(north)
STEP(east)
STEP(south)
STEP(west)
static Step* const steps[4] = {north, east, south, west};

KEEP static void wander(double seconds) {
    unsigned long path = 0;
    if (getrandom(&path, sizeof path, 0) < 0) abort();
    for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
        path = path * 6364136223846793005 + 1442695040888963407;
        north(path >> 4, depth);
    }
}

int main(int count, char** arguments) {
    for (long left = count > 2 ? strtol(arguments[1], NULL, 10) : 0; left > 0; --left) {
        if (fork() == 0) {
            for (int call = 0; call < calls; ++call) getppid();
            wander(strtod(arguments[2], NULL));
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}
