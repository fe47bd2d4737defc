// The program of the gate's test repository. Macros make the changes that its commits bring:
//   SLOWER, SLEEPS, LOCKS, GREEDY, RENAMED and INLINED.
// With the argument "threads" it serves orders, and otherwise it parses.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

#ifdef RENAMED
#define tokenize split_words
#endif
#ifdef INLINED
#define CHECKSUM static inline __attribute__((always_inline))
#else
#define CHECKSUM KEEP
#endif
#ifdef SLOWER
#define TOKENIZE_SECONDS 0.045
#else
#define TOKENIZE_SECONDS 0.03
#endif
#ifdef GREEDY
enum { buffer_bytes = 19 << 20 };
#else
enum { buffer_bytes = 12 << 20 };
#endif

KEEP void load_config(void) {
    static char buffer[buffer_bytes];
    memset(buffer, 1, sizeof buffer);
    __asm__ volatile("" : : "r"(buffer) : "memory");
#ifdef SLEEPS
    usleep(400000);
#endif
}

KEEP void tokenize(void) { SPIN(TOKENIZE_SECONDS); }

CHECKSUM void checksum(void) { SPIN(0.02); }

KEEP void parse(void) {
    tokenize();
    checksum();
    SPIN(0.03);
}

// Each order takes some work and a wait, as for a server's answer, so that a lock costs time on any number of CPUs.
KEEP void* serve_orders(void* lock) {
    for (int order = 0; order < 4; ++order) {
#ifdef LOCKS
        pthread_mutex_lock(lock);
#endif
        SPIN(0.005);
        usleep(20000);
#ifdef LOCKS
        pthread_mutex_unlock(lock);
#endif
    }
    return lock;
}

int main(int count, char** arguments) {
    if (count > 1 && strcmp(arguments[1], "threads") == 0) {
        static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        pthread_t threads[2];
        for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, serve_orders, &lock);
        for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
        return 0;
    }
    load_config();
    parse();
    return 0;
}
