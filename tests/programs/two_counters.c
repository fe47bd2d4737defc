// Preloaded, it stands in for a processor with two hardware counters, whose every event counts nanoseconds on a CPU.
// As in the kernel, groups take turns, a group that could never fit is refused, and the rest of the time counts
// nothing. With PINNED in the environment, something else holds one of the counters.
#include "stand_in.h"

enum { counters = 2 };
// For each descriptor of a hardware event, that of its leader; otherwise 0.
static int leaders[descriptors];

static int size_of_group(int leader) {
    int size = 0;
    for (int descriptor = 0; descriptor < descriptors; ++descriptor) size += leaders[descriptor] == leader;
    return size;
}

static int open_event(struct request request) {
    const unsigned type = request.event.type;
    if (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE) return open_for_real(request);
    if (type == PERF_TYPE_HW_CACHE || (request.leader > 0 && size_of_group(request.leader) == counters)) {
        errno = type == PERF_TYPE_HW_CACHE ? ENOENT : EINVAL;
        return -1;
    }
    request.event.type = PERF_TYPE_SOFTWARE;
    request.event.config = PERF_COUNT_SW_TASK_CLOCK;
    const int descriptor = open_for_real(request);
    if (descriptor >= 0) leaders[descriptor] = request.leader > 0 ? request.leader : descriptor;
    return descriptor;
}

static void forget(int descriptor) { leaders[descriptor] = 0; }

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
