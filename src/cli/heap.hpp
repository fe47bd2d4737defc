#pragma once

namespace kprof::cli {

/// Suits malloc to large tables that are read at random. Call it before any thread is started.
void arrange_heap();
/// Where a thread of low priority must not hold the heap's lock against another. The same holds for when to call it.
void give_threads_own_heaps();

}  // namespace kprof::cli
