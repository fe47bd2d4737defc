#pragma once

#include "base/bytes.hpp"

/// The fuzz targets for what kprof reads beside a profile.
namespace kprof::fuzz {

void read_symbol_cache(Bytes bytes);
/// As a description of a code object, a walk, a table of lines and a source file.
void read_python(Bytes bytes);
/// As a program with its symbols and DWARF, and as an archive that holds one.
void read_elf(Bytes bytes);
void read_linkers_name(Bytes bytes);
void read_gate_config(Bytes bytes);
/// As a tracepoint's record. Its format comes from the kernel, and libtraceevent parses that.
void read_tracepoint(Bytes bytes);

}  // namespace kprof::fuzz
