// Disturbs whatever else runs: it sweeps far more memory than any cache holds, in bursts of random length.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

enum { half = 128 << 20, piece = 4 << 20 };

int main(void) {
    static char memory[2 * half];
    memset(memory, 1, sizeof memory);
    unsigned short seed[3] = {(unsigned short)getpid()};
    for (size_t at = 0;; usleep((useconds_t)(1.2e6 * erand48(seed)))) {
        for (const double end = cpu_seconds() + 0.6 * erand48(seed); cpu_seconds() < end; at = (at + piece) % half) {
            memcpy(memory + at, memory + half + at, piece);
            __asm__ volatile("" : : "r"(memory) : "memory");
        }
    }
}
