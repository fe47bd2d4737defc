// Preloaded, it stands in for a kernel whose count of a timer's lost samples includes the periods that the timer
// skipped because it was late: here 25 of them.
#include "stand_in.h"

static char is_timer[descriptors];

static int open_event(struct request request) {
    const int descriptor = open_for_real(request);
    if (descriptor >= 0)
        is_timer[descriptor] =
            (char)(request.event.type == PERF_TYPE_SOFTWARE && request.event.config == PERF_COUNT_SW_CPU_CLOCK);
    return descriptor;
}

static void forget(int descriptor) { is_timer[descriptor] = 0; }

ssize_t read(int descriptor, void* bytes, size_t size) {
    const ssize_t got = syscall(SYS_read, descriptor, bytes, size);
    if (got == 32 && descriptor < descriptors && is_timer[descriptor]) ((unsigned long*)bytes)[3] += 25;
    return got;
}
