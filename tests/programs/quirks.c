// Preloaded, it stands in for a PMU whose every event is cpu-clock, and that has the quirk which PMU names. Each
// follows the kernel's function of the name beside it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// The types that the test gives the two kinds of core, which have CPUs 0 and 1.
enum { large_core = 4, small_core = 10, descriptors = 1024 };
static char is_starved[descriptors];

static int is(const char* quirk) { return strcmp(getenv("PMU"), quirk) == 0; }

// Also settles the CPU for an event of one kind of core.
static int refusal(const struct perf_event_attr* event, int pid, long* cpu) {
    const int core = (int)(event->config >> 32);
    // m1_pmu_set_event_filter
    if (is("apple") && !event->exclude_guest) return EOPNOTSUPP;
    // forward_event_to_ibs, perf_ibs_init, and perf_event_alloc for a PMU of whole CPUs
    if (event->precise_ip > (is("ibs") ? 2 : 0)) return EOPNOTSUPP;
    if (event->precise_ip && (pid != -1 || event->exclude_guest || event->exclude_kernel)) return EINVAL;
    // perf_event_open, for PERF_PMU_CAP_NO_INTERRUPT
    if (is("silent") && event->sample_period != 0) return EOPNOTSUPP;
    // x86_reserve_hardware
    if (is("taken")) return EBUSY;
    // perf_init_event, for a PMU without PERF_PMU_CAP_EXTENDED_HW_TYPE
    if (is("big.LITTLE") && core != 0) return ENOENT;
    // armpmu_event_init: the first PMU that serves the CPU takes it.
    if (is("big.LITTLE") && (int)*cpu == -1) *cpu = 0;
    if (!is("hybrid")) return 0;
    // x86_pmu_event_init
    const int own_cpu = core == small_core ? 1 : 0;
    if ((int)*cpu != -1 && (int)*cpu != own_cpu) return ENOENT;
    *cpu = own_cpu;
    return 0;
}

long syscall(long number, ...) {
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    va_list list;
    va_start(list, number);
    const struct perf_event_attr* given = va_arg(list, void*);
    long rest[5];
    for (int i = 0; i < 5; ++i) rest[i] = va_arg(list, long);
    va_end(list);
    if (number != SYS_perf_event_open || given->type != PERF_TYPE_HARDWARE)
        return real(number, given, rest[0], rest[1], rest[2], rest[3], rest[4]);
    if ((errno = refusal(given, (int)rest[0], &rest[1])) != 0) return -1;

    struct perf_event_attr clock = *given;
    clock.type = PERF_TYPE_SOFTWARE;
    clock.config = is("pinned") || is("dead") ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
    clock.precise_ip = 0;
    // The interrupt comes whatever the processor has gone on to.
    if (is("skid")) clock.exclude_kernel = 0;
    const long descriptor = real(number, &clock, rest[0], rest[1], rest[2], rest[3]);
    if (descriptor >= 0 && descriptor < descriptors) is_starved[descriptor] = (char)is("pinned");
    return descriptor;
}

int close(int descriptor) {
    if (descriptor >= 0 && descriptor < descriptors) is_starved[descriptor] = 0;
    return (int)syscall(SYS_close, descriptor);
}

ssize_t read(int descriptor, void* bytes, size_t size) {
    const ssize_t got = syscall(SYS_read, descriptor, bytes, size);
    const int time_running = 2;
    if (got >= 24 && descriptor < descriptors && is_starved[descriptor]) ((unsigned long*)bytes)[time_running] = 0;
    return got;
}
