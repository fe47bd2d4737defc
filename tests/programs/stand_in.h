// For a preloaded library that takes the place of perf_event_open. It defines the two functions that are declared here.
#pragma once

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { descriptors = 4096 };
struct request {
    struct perf_event_attr event;
    int pid, cpu, leader;
    unsigned long flags;
};

static int open_event(struct request request);
static void forget(int descriptor);

static long (*real_syscall)(long, ...);

static int open_for_real(struct request request) {
    return (int)real_syscall(SYS_perf_event_open, &request.event, request.pid, request.cpu, request.leader,
                             request.flags);
}

long syscall(long number, ...) {
    if (!real_syscall) real_syscall = dlsym(RTLD_NEXT, "syscall");
    va_list list;
    va_start(list, number);
    const struct perf_event_attr* event = va_arg(list, void*);
    long rest[5];
    for (int i = 0; i < 5; ++i) rest[i] = va_arg(list, long);
    va_end(list);
    if (number != SYS_perf_event_open) return real_syscall(number, event, rest[0], rest[1], rest[2], rest[3], rest[4]);
    return open_event((struct request){*event, (int)rest[0], (int)rest[1], (int)rest[2], rest[3]});
}

int close(int descriptor) {
    if (descriptor >= 0 && descriptor < descriptors) forget(descriptor);
    return (int)syscall(SYS_close, descriptor);
}
