// Preloaded, it stands in for a processor with two hardware counters, whose every event counts nanoseconds on a CPU.
// As in the kernel, groups take turns, a group that could never fit is refused, and the rest of the time counts
// nothing. With PINNED in the environment, something else holds one of the counters.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { descriptors = 1024, counters = 2 };
// For each descriptor of a hardware event, that of its leader; otherwise 0.
static int leaders[descriptors];

static int size_of_group(int leader) {
    int size = 0;
    for (int descriptor = 0; descriptor < descriptors; ++descriptor) size += leaders[descriptor] == leader;
    return size;
}

long syscall(long number, ...) {
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    va_list list;
    va_start(list, number);
    const struct perf_event_attr* given = va_arg(list, void*);
    long rest[5];
    for (int i = 0; i < 5; ++i) rest[i] = va_arg(list, long);
    va_end(list);
    if (number != SYS_perf_event_open || (given->type != PERF_TYPE_HARDWARE && given->type != PERF_TYPE_HW_CACHE))
        return real(number, given, rest[0], rest[1], rest[2], rest[3], rest[4]);

    const int leader = (int)rest[2];
    if (given->type == PERF_TYPE_HW_CACHE || (leader > 0 && size_of_group(leader) == counters)) {
        errno = given->type == PERF_TYPE_HW_CACHE ? ENOENT : EINVAL;
        return -1;
    }
    struct perf_event_attr clock = *given;
    clock.type = PERF_TYPE_SOFTWARE;
    clock.config = PERF_COUNT_SW_TASK_CLOCK;
    const long descriptor = real(number, &clock, rest[0], rest[1], rest[2], rest[3]);
    if (descriptor >= 0) leaders[descriptor] = leader > 0 ? leader : (int)descriptor;
    return descriptor;
}

int close(int descriptor) {
    if (descriptor >= 0 && descriptor < descriptors) leaders[descriptor] = 0;
    return (int)syscall(SYS_close, descriptor);
}

ssize_t read(int descriptor, void* bytes, size_t size) {
    const ssize_t got = syscall(SYS_read, descriptor, bytes, size);
    if (got < 24 || descriptor >= descriptors || leaders[descriptor] == 0) return got;
    const int available = getenv("PINNED") ? counters - 1 : counters;
    int events = descriptors - size_of_group(0);
    if (events < available) events = available;
    unsigned long* values = bytes;
    const int share = size_of_group(leaders[descriptor]) > available ? 0 : available;
    values[0] = values[0] * share / events;
    values[2] = values[2] * share / events;
    return got;
}
