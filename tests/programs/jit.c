// Generates code and describes it in a perf map, in the ways that runtimes do. The first argument chooses one.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum { slot = 64, slots = 512 };
static unsigned char* code;
static char map_path[64];

// A frame, and a loop that counts its argument down.
static const unsigned char countdown[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xef, 0x01, 0x75, 0xfa, 0xc9, 0xc3};
// What CPython 3.12 copies for each function: it aligns the stack and calls its fourth argument.
static const unsigned char trampoline[] = {0x48, 0x83, 0xec, 0x08, 0xff, 0xd1, 0x48, 0x83, 0xc4, 0x08, 0xc3};

static void generate(int file, const unsigned char* model, size_t size) {
    const size_t all = (size_t)slot * slots;
    if (file >= 0 && ftruncate(file, (off_t)all) != 0) abort();
    code = mmap(NULL, all, PROT_READ | PROT_WRITE | PROT_EXEC, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED,
                file, 0);
    for (size_t i = 0; i < all; ++i) code[i] = i % slot < size ? model[i % slot] : 0xcc;
}

static void describe(const char* path, const char* mode, long index, size_t size, const char* name) {
    FILE* map = fopen(path, mode);
    fprintf(map, "%lx %zx %s", (unsigned long)(code + index * slot), size, name);
    fclose(map);
}

// A hypervisor can hold the CPU for a tenth of a second, which the kernel charges to the thread and nothing can sample.
KEEP static void execute(long index, double seconds) {
    const double longest_turn = 0.005;
    for (double start = cpu_seconds(); seconds > 0;) {
        ((void (*)(long))(code + index * slot))(400000);
        const double turn = cpu_seconds() - start;
        seconds -= turn < longest_turn ? turn : longest_turn;
        start += turn;
    }
}

KEEP static void interpret(long depth) {
    if (depth == 3) {
        SPIN(0.4)
    } else {
        ((void (*)(long, long, long, void (*)(long)))(code + depth * slot))(depth + 1, 0, 0, interpret);
    }
}

// The second writing is as long as the first, or longer, or another file.
static void rewrite(const char* how) {
    describe(map_path, "w", 0, slot, "before\n");
    describe(map_path, "a", 1, slot, "stayed\n");
    execute(0, 0.2);
    execute(1, 0.2);
    sleep(1);
    if (strcmp(how, "replace") == 0) unlink(map_path);
    describe(map_path, "w", 0, slot, strcmp(how, "longer") == 0 ? "behind it\n" : "behind\n");
    describe(map_path, "a", 1, slot, "stayed\n");
    usleep(50000);
    execute(0, 0.4);
    execute(1, 0.2);
}

static void churn(long count) {
    FILE* map = fopen(map_path, "w");
    for (long i = 0; i < count; ++i) {
        fprintf(map, "%lx %x version %ld\n", (unsigned long)(code + i % slots * slot), slot, i);
        ((void (*)(long))(code + i % slots * slot))(5000);
    }
    fclose(map);
    usleep(50000);
    execute((count - 1) % slots, 0.3);
}

int main(int count, char** arguments) {
    if (count < 2) return 2;
    const char* mode = arguments[1];
    if (strcmp(mode, "child") == 0) {
        generate(-1, countdown, sizeof countdown);
        if (fork() != 0) return wait(NULL) < 0;
    }
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling): it is bounded
    snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", getpid());
    puts(map_path);
    fflush(stdout);
    if (strcmp(mode, "trampolines") == 0) {
        generate(-1, trampoline, sizeof trampoline);
        const char* const names[] = {"py::outer:a.py\n", "py::between:a.py\n", "py::inner:a.py\n"};
        for (long i = 0; i < 3; ++i) describe(map_path, "a", i, sizeof trampoline, names[i]);
        interpret(0);
        return 0;
    }
    if (code == NULL)
        generate(strcmp(mode, "file") == 0 ? open("precompiled.dll", O_RDWR | O_CREAT, 0600) : -1, countdown,
                 sizeof countdown);
    if (strcmp(mode, "rewrite") == 0) {
        rewrite(arguments[2]);
    } else if (strcmp(mode, "churn") == 0) {
        churn(strtol(arguments[2], NULL, 10));
    } else {
        if (strcmp(mode, "silent") != 0)
            describe(map_path, "w", 0, slot, strcmp(mode, "unfinished") == 0 ? "method" : "method\n");
        for (int generation = 0; generation < 2 && strcmp(mode, "fork") == 0; ++generation) {
            if (fork() != 0) return wait(NULL) < 0;
        }
        execute(0, 0.4);
    }
    return 0;
}
