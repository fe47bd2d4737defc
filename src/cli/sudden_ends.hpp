#pragma once

namespace kprof::cli {

/// From now on, faults that can't be thrown end the program with a message and this status, and not with a signal: a
/// mapped file that shrinks, and memory that runs out in a destructor or in a C library.
void explain_sudden_ends(int status);

}  // namespace kprof::cli
