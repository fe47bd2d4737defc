// Grows the tree of processes that its second argument spells, and appends each one's CPU time to the file that its
// first names. sN spins and zN sleeps for N microseconds. What stands in brackets is done by another task:
// (a child), [an orphan], <a child whose parent ignores SIGCHLD> or {a thread}. It ends when they all have.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static int ledger;

static void* perform(void* script);

__attribute__((noreturn)) static void leave(void) {
    while (wait(NULL) > 0) {
    }
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    dprintf(ledger, "%ld%09ld\n", used.tv_sec, used.tv_nsec);
    _exit(0);
}

static void start_process(char kind, char* script) {
    if (fork() != 0) return;
    if (kind == '<') signal(SIGCHLD, SIG_IGN);
    if (kind == '(' || fork() == 0) {
        signal(SIGCHLD, SIG_DFL);
        perform(script);
        leave();
    }
    if (kind == '<') leave();
    _exit(0);
}

static char* after_brackets(char* script) {
    for (int depth = 1; depth > 0; ++script)
        depth += (strchr("([<{", *script) != NULL) - (strchr(")]>}", *script) != NULL);
    return script;
}

static void* perform(void* script) {
    pthread_t threads[64];
    size_t count = 0;
    for (char* next = script; *next != 0 && strchr(")]>}", *next) == NULL;) {
        const char kind = *next++;
        if (kind == 's') {
            const double end = cpu_seconds() + strtod(next, &next) / 1e6;
            while (cpu_seconds() < end) {
                for (unsigned turn = 0; turn < 20000; ++turn) __asm__ volatile("");
            }
        } else if (kind == 'z') {
            usleep((useconds_t)strtoul(next, &next, 10));
        } else {
            if (kind == '{') pthread_create(&threads[count++], NULL, perform, next);
            if (kind != '{') start_process(kind, next);
            next = after_brackets(next);
        }
    }
    while (count > 0) pthread_join(threads[--count], NULL);
    return NULL;
}

int main(int count, char** arguments) {
    int living[2];
    if (count != 3 || pipe(living) != 0) return 2;
    ledger = open(arguments[1], O_WRONLY | O_CREAT | O_APPEND, 0666);
    perform(arguments[2]);
    close(living[1]);
    if (read(living[0], &count, 1) != 0) return 1;
    leave();
}
