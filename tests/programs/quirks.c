// Preloaded, it stands in for a PMU whose every event is cpu-clock, and that has the quirk which PMU names. Each
// follows the kernel's function of the name beside it.
#include "stand_in.h"
// That must come first.
#include <string.h>

// The types that the test gives the two kinds of core, which have CPUs 0 and 1.
enum { large_core = 4, small_core = 10 };
static char is_starved[descriptors];

static int is(const char* quirk) { return strcmp(getenv("PMU"), quirk) == 0; }

// Also settles the CPU for an event of one kind of core.
static int refusal(const struct perf_event_attr* event, int pid, int* cpu) {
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
    if (is("big.LITTLE") && *cpu == -1) *cpu = 0;
    if (!is("hybrid")) return 0;
    // x86_pmu_event_init
    const int own_cpu = core == small_core ? 1 : 0;
    if (*cpu != -1 && *cpu != own_cpu) return ENOENT;
    *cpu = own_cpu;
    return 0;
}

static int open_event(struct request request) {
    if (request.event.type != PERF_TYPE_HARDWARE) return open_for_real(request);
    errno = refusal(&request.event, request.pid, &request.cpu);
    if (errno != 0) return -1;
    request.event.type = PERF_TYPE_SOFTWARE;
    request.event.config = is("pinned") || is("dead") ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
    request.event.precise_ip = 0;
    // The interrupt comes whatever the processor has gone on to.
    if (is("skid")) request.event.exclude_kernel = request.event.exclude_user = 0;
    const int descriptor = open_for_real(request);
    if (descriptor >= 0) is_starved[descriptor] = (char)is("pinned");
    return descriptor;
}

static void forget(int descriptor) { is_starved[descriptor] = 0; }

ssize_t read(int descriptor, void* bytes, size_t size) {
    const ssize_t got = syscall(SYS_read, descriptor, bytes, size);
    const int time_running = 2;
    if (got >= 24 && descriptor < descriptors && is_starved[descriptor]) ((unsigned long*)bytes)[time_running] = 0;
    return got;
}
