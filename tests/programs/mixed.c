// A benchmark with a dozen functions of different kinds. Its arguments scale the work of some, in percent:
//   mixed [TENTH [LARGEST [EVERYTHING]]]
// `tenth` takes about a tenth of the time. With -DINLINED, `child` goes into `parent`, and `tenth` has another name.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "spin.h"

#ifdef INLINED
#define CHILD static inline __attribute__((always_inline))
#define tenth renamed
#else
#define CHILD KEEP
#endif

enum { cells = 1 << 19, rounds = 20, unit = 1000 };
static uint32_t links[cells];
static volatile uint64_t sink = 1;

#define ARITHMETIC(name, step)                           \
    void name(long turns) {                              \
        uint64_t x = sink;                               \
        for (long i = 0; i < turns; ++i) x = (step) + 1; \
        sink = x;                                        \
    }

KEEP ARITHMETIC(largest, (x ^ x >> 7) * 0x9e3779b97f4a7c15) KEEP
    ARITHMETIC(tenth, (x ^ x >> 9) * 0xd6e8feb86659fd93) KEEP ARITHMETIC(shifts, x ^ x << 13 ^ x >> 7) KEEP
    ARITHMETIC(squares, x* x) KEEP ARITHMETIC(divides, x / (x % 13 + 2) + 0xffffffffffff) KEEP
    ARITHMETIC(small, (x ^ x >> 11) * 0xff51afd7ed558ccd) KEEP ARITHMETIC(chases, links[x % cells]) KEEP
    ARITHMETIC(floats, (uint64_t)((double)(x & 0xffff) / 1.7)) CHILD
    ARITHMETIC(child, (x ^ x >> 5) * 0xc4ceb9fe1a85ec53)

        KEEP void parent(long turns) {
    for (long i = 0; i < turns; ++i) __asm__ volatile("");
    child(turns);
}

KEEP void copies(long turns) {
    static char buffers[2][1 << 16];
    for (long i = 0; i < turns; ++i) memmove(buffers[i & 1], buffers[~i & 1], sizeof buffers[0] - sink % 2);
}

int main(int count, char** arguments) {
    double scale[3] = {100, 100, 100};
    for (int i = 1; i < count && i <= 3; ++i) scale[i - 1] = strtod(arguments[i], NULL);
    for (uint32_t i = 0; i < cells; ++i) links[i] = (i * 1664525U + 1013904222U) % cells;
    const double turns = unit * scale[2] / 100;
    for (int round = 0; round < rounds; ++round) {
        largest((long)(turns * 24 * scale[1]));
        tenth((long)(turns * 10 * scale[0]));
        shifts((long)(turns * 1200));
        squares((long)(turns * 1000));
        divides((long)(turns * 200));
        small((long)(turns * 200));
        chases((long)(turns * 70));
        floats((long)(turns * 200));
        parent((long)(turns * 600));
        copies((long)(turns / 2));
    }
    return 0;
}
