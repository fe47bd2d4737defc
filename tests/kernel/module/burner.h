// A module that burns CPU time: in its init function, and whenever milliseconds are written to one of its parameters.
#include <linux/module.h>
#include <linux/sched.h>

#define NAMED(suffix) __PASTE(PREFIX, suffix)
#define CPU_TIME READ_ONCE(current->se.sum_exec_runtime)

#define BURN(milliseconds)                                                  \
    for (u64 end = CPU_TIME + (milliseconds)*1000000ULL; CPU_TIME < end;) { \
        for (int turn = 0; turn < ROUNDS; ++turn) asm volatile("nop");      \
        cond_resched();                                                     \
    }

static volatile unsigned long NAMED(_calls);

static noinline int NAMED(_hot)(const char* text, const struct kernel_param* parameter) {
    ++NAMED(_calls);
    BURN(simple_strtoul(text, NULL, 10))
    return 0;
}

// Newer kernels define __cold as nothing for this compiler.
static noinline __section(".text.unlikely") int NAMED(_unlikely)(const char* text,
                                                                 const struct kernel_param* parameter) {
    BURN(simple_strtoul(text, NULL, 10) + 1)
    return 0;
}

static int __init NAMED(_init)(void) {
    BURN(300)
    return 0;
}

static void __exit NAMED(_exit)(void) {}

module_param_call(hot, NAMED(_hot), NULL, NULL, 0200);
module_param_call(unlikely, NAMED(_unlikely), NULL, NULL, 0200);
// The kernel's macros would take the names unexpanded.
#define ENTRY_POINTS(start, stop) \
    module_init(start);           \
    module_exit(stop)
ENTRY_POINTS(NAMED(_init), NAMED(_exit));
MODULE_LICENSE("Dual MIT/GPL");
