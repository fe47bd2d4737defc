// Preloaded, it stands in for a machine with CPUS processors and pages of PAGE bytes, on which all but the first are
// idle. It charges each ring as the kernel's perf_mmap does: to the user's allowance, which the file LOCKED keeps for
// all processes, and beyond that to the process's own limit.
#include "stand_in.h"
// That must come first.
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { real_page = 4096 };
static struct event {
    enum { none, real, imagined } kind;
    void* ring;
    long of_user, of_process;
} events[descriptors];
static long of_process;

static long setting(const char* name) { return strtol(getenv(name), NULL, 10); }

static void* real_mmap(void* place, size_t size, int protection, int flags, int descriptor, off_t offset) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (void*)syscall(SYS_mmap, place, size, protection, flags, descriptor, offset);
}

static long* of_user(void) {
    static long* shared;
    if (!shared)
        shared = real_mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                           open(getenv("LOCKED"), O_RDWR | O_CLOEXEC), 0);
    return shared;
}

long sysconf(int name) {
    long (*next)(int) = dlsym(RTLD_NEXT, "sysconf");
    return name == _SC_PAGESIZE ? setting("PAGE") : next(name);
}

static int open_event(struct request request) {
    const int descriptor = request.cpu <= 0 ? open_for_real(request) : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (descriptor >= 0) events[descriptor].kind = request.cpu <= 0 ? real : imagined;
    return descriptor;
}

static void forget(int descriptor) { events[descriptor].kind = none; }

void* mmap64(void* place, size_t size, int protection, int flags, int descriptor, off_t offset) {
    if (descriptor < 0 || events[descriptor].kind == none)
        return real_mmap(place, size, protection, flags, descriptor, offset);
    const long page = setting("PAGE");
    const long pages = (long)size / page;
    const long left = ((512 << 10) / page + 1) * setting("CPUS") - *of_user();
    struct event* event = &events[descriptor];
    event->of_user = pages < left ? pages : left;
    event->of_process = pages - event->of_user;
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (of_process + event->of_process > (long)limit.rlim_cur / page) {
        errno = EPERM;
        return MAP_FAILED;
    }
    *of_user() += event->of_user;
    of_process += event->of_process;
    struct perf_event_mmap_page* control = event->ring =
        real_mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    control->data_offset = page;
    control->data_size = size - page;
    return event->kind == real
               ? real_mmap(control, size - page + real_page, protection, flags | MAP_FIXED, descriptor, 0)
               : control;
}

int munmap(void* place, size_t size) {
    for (struct event* event = events; event < events + descriptors; ++event) {
        if (event->ring != place) continue;
        *of_user() -= event->of_user;
        of_process -= event->of_process;
        event->ring = NULL;
    }
    return (int)syscall(SYS_munmap, place, size);
}
