// The things that processes do to confuse profilers. The first argument says which; the time goes to `hot`.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;

KEEP void hot(double seconds) { SPIN(seconds); }
KEEP void handler(int number) { hot(number > 0 ? 0.3 : 0); }

KEEP void recurse(int depth, int padding) {
    volatile char frame[padding];
    frame[0] = 0;
    if (depth == 0) hot(0.3);
    if (depth > 0) recurse(depth - 1 + frame[0], padding);
}

// Its frame can be described only by a DWARF expression.
KEEP void realigned(int size) {
    volatile char aligned[64] __attribute__((aligned(64)));
    volatile char variable[size];
    aligned[0] = variable[0] = 0;
    hot(0.3 + aligned[0] + variable[0]);
}

KEEP void* in_thread(void* unused) {
    hot(0.004);
    return unused;
}

KEEP void* holds_lock(void* unused) {
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(&locked);
    usleep(1000000);
    pthread_mutex_unlock(&lock);
    return unused;
}

KEEP void waits_on_lock(void) { pthread_mutex_lock(&lock); }
KEEP void sleeps(void) { usleep(600000); }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Prints how long each wait really took.
static void block(void) {
    pthread_t holder;
    pthread_barrier_init(&locked, NULL, 2);
    pthread_create(&holder, NULL, holds_lock, NULL);
    pthread_barrier_wait(&locked);
    const double start = now();
    waits_on_lock();
    const double middle = now();
    sleeps();
    printf("%f %f\n", middle - start, now() - middle);
}

static void signalled(int flags) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    if (raise(SIGUSR1) != 0) abort();
}

static void threaded(void) {
    pthread_t threads[300];
    for (int i = 0; i < 300; ++i) pthread_create(&threads[i], NULL, in_thread, NULL);
    for (int i = 0; i < 300; ++i) pthread_join(threads[i], NULL);
}

// Each library is split.c with other names. Prints where each was loaded.
static void load_in_turn(char** paths) {
    for (; *paths != NULL; ++paths) {
        void* library = dlopen(*paths, RTLD_NOW);
        void (*work)(double) = (void (*)(double))dlsym(library, "work");
        printf("%p\n", (void*)work);
        work(0.3);
        dlclose(library);
    }
}

static int is(const char* mode, const char* name) { return strcmp(mode, name) == 0; }

int main(int count, char** arguments) {
    const char* mode = count > 1 ? arguments[1] : "plain";
    if (is(mode, "fork") && fork() != 0) return wait(NULL) < 0;
    if (is(mode, "vfork") && vfork() != 0) return wait(NULL) < 0;
    if (is(mode, "exec") || is(mode, "vfork")) _exit(execl(arguments[0], arguments[0], NULL));
    if (is(mode, "delete") && unlink(arguments[0]) != 0) return 1;
    if (is(mode, "replace") && rename(arguments[2], arguments[0]) != 0) return 1;
    if (is(mode, "named")) prctl(PR_SET_NAME, arguments[2]);

    if (is(mode, "signal") || is(mode, "altstack")) {
        signalled(is(mode, "altstack") ? SA_ONSTACK : 0);
    } else if (is(mode, "recursion") || is(mode, "deep")) {
        recurse(500, is(mode, "deep") ? 1000 : 1);
    } else if (is(mode, "realigned")) {
        realigned(count);
    } else if (is(mode, "threads")) {
        threaded();
    } else if (is(mode, "dlopen")) {
        load_in_turn(arguments + 2);
    } else if (is(mode, "block")) {
        block();
    } else if (is(mode, "vdso")) {
        while (cpu_seconds() < 0.3) {
            for (int i = 0; i < 10000; ++i) now();
        }
    } else {
        hot(is(mode, "brief") ? 0.005 : 0.3);
    }
    return 0;
}
