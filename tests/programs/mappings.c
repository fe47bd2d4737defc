// Makes that many executable mappings, none of which can merge with its neighbours, and works a little after each.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

KEEP static void work(void) {
    for (volatile int turn = 0; turn < 20000; ++turn) {
    }
}

int main(int count, char** arguments) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (long i = count > 1 ? strtol(arguments[1], NULL, 10) : 0; i > 0; --i) {
        if (mmap(NULL, page, PROT_EXEC | (i % 2 != 0 ? PROT_READ : PROT_READ | PROT_WRITE), MAP_PRIVATE | MAP_ANONYMOUS,
                 -1, 0) == MAP_FAILED)
            return 1;
        work();
    }
    return 0;
}
