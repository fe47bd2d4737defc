// Takes as many page faults as its argument says, which makes a known number of samples quickly. A second argument
// gives turns of an empty loop to go between them.
#include <stdlib.h>
#include <sys/mman.h>

int main(int count, char** arguments) {
    const size_t pages = 256;
    volatile char* memory = mmap(NULL, pages * 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const long pause = count > 2 ? strtol(arguments[2], NULL, 10) : 0;
    for (long left = count > 1 ? strtol(arguments[1], NULL, 10) : 0; left > 0; left -= (long)pages) {
        for (size_t page = 0; page < pages; ++page) {
            (void)memory[page * 4096];
            for (long turn = 0; turn < pause; ++turn) __asm__ volatile("");
        }
        madvise((void*)memory, pages * 4096, MADV_DONTNEED);
    }
    return 0;
}
