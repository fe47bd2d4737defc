#pragma once

#include "base/bytes.hpp"

namespace kprof::python {

/// The line of the instruction at this byte of a code object of Python 3.`minor`; 0 if the table doesn't reach it. An
/// instruction that has no line of its own gets that of the one before.
u32 line_of(Bytes table, bool is_whole, u8 minor, i32 first_line, i32 instruction);

}  // namespace kprof::python
