#pragma once

namespace kprof {

/// Suits malloc to large tables that are read at random. Call it before any thread is started.
void arrange_heap();
/// For a thread that must never be held up. A virtual machine gives whole free huge pages back to its host, and then
/// takes milliseconds to touch each one.
void forgo_huge_pages();
/// Where a thread of low priority must not hold the heap's lock against another. Call it before any is started.
void give_threads_own_heaps();

}  // namespace kprof
