// Takes a known number of page faults in a known number of distinct stacks: `many_stacks STACKS ROUNDS`. The stacks are
// of a thousand functions, 16 to 31 deep, and share their outer frames as a large program's do.
#include <stdlib.h>
#include <sys/mman.h>

enum { pages = 256, functions = 1000 };
typedef void Step(unsigned depth);

static volatile char* memory;
static unsigned faults;
static unsigned short path[32];
static unsigned length;
static Step* const steps[functions];

#define STEP(name)                                                \
    __attribute__((noinline)) static void name(unsigned depth) {  \
        if (depth < length) steps[path[depth]](depth + 1);        \
        if (depth == length) (void)memory[faults % pages * 4096]; \
    }
#define NAME(name) name,
// clang-format off
#define TEN(each, name) each(name##0) each(name##1) each(name##2) each(name##3) each(name##4) \
                        each(name##5) each(name##6) each(name##7) each(name##8) each(name##9)
#define HUNDRED(each, name) TEN(each, name##0) TEN(each, name##1) TEN(each, name##2) TEN(each, name##3) \
    TEN(each, name##4) TEN(each, name##5) TEN(each, name##6) TEN(each, name##7) TEN(each, name##8) TEN(each, name##9)
#define THOUSAND(each, name) HUNDRED(each, name##0) HUNDRED(each, name##1) HUNDRED(each, name##2) \
    HUNDRED(each, name##3) HUNDRED(each, name##4) HUNDRED(each, name##5) HUNDRED(each, name##6) \
    HUNDRED(each, name##7) HUNDRED(each, name##8) HUNDRED(each, name##9)
// clang-format on

THOUSAND(STEP, step_)
static Step* const steps[functions] = {THOUSAND(NAME, step_)};

static unsigned scramble(unsigned long value) {
    value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
    return (unsigned)((value ^ value >> 29) * 0xd6e8feb86659fd93 >> 40);
}

int main(int count, char** arguments) {
    const unsigned long stacks = count > 2 ? strtoul(arguments[1], NULL, 10) : 0;
    memory = mmap(NULL, pages * 4096UL, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long rounds = count > 2 ? strtol(arguments[2], NULL, 10) : 0; rounds > 0; --rounds) {
        for (unsigned long stack = 0; stack < stacks; ++stack) {
            length = 16 + scramble(stack) % 16;
            for (unsigned depth = 0; depth < length; ++depth) {
                const unsigned long family = depth < 15 ? stack >> (17 - depth) : stack;
                path[depth] = (unsigned short)(scramble(family << 5 | depth) % functions);
            }
            steps[path[0]](1);
            if (++faults % pages == 0) madvise((void*)memory, pages * 4096UL, MADV_DONTNEED);
        }
    }
    return 0;
}
