#pragma once

namespace kprof::cli {

/// Suits malloc to large tables that are read at random. Call it before any thread is started.
void arrange_heap();

}  // namespace kprof::cli
