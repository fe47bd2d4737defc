#include "base/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <span>

namespace kprof {
namespace {

std::span<char> in_huge_pages;

}  // namespace

void arrange_heap() {
    constexpr int room = 128 << 20;
    constexpr uintptr_t huge_page = 2 << 20;
    // Tables grow by doubling. By default each step goes back to the kernel, whose page faults take a fifth of a
    // report.
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, room + (32 << 20));
    // Huge pages save as much again, in faults and in misses of the TLB. malloc offers them only through the
    // environment, so its one heap is grown in advance. The start stays small for a command that does little.
    mallopt(M_ARENA_MAX, 1);
    char* const end = static_cast<char*>(sbrk(0));
    char* const start = end + (2 * huge_page - reinterpret_cast<uintptr_t>(end) % huge_page);
    mallopt(M_TOP_PAD, room);
    void* volatile block = malloc(1 << 20);
    free(block);
    mallopt(M_TOP_PAD, 128 << 10);
    if (char* const grown = static_cast<char*>(sbrk(0)); grown > start) in_huge_pages = {start, grown};
    madvise(in_huge_pages.data(), in_huge_pages.size(), MADV_HUGEPAGE);
}

void forgo_huge_pages() { madvise(in_huge_pages.data(), in_huge_pages.size(), MADV_NOHUGEPAGE); }

void give_threads_own_heaps() { mallopt(M_ARENA_MAX, 8); }

}  // namespace kprof
