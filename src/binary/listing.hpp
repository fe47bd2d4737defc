#pragma once

#include "binary/binary.hpp"
#include "binary/disassembler.hpp"

namespace kprof::binary {

/// What `objdump -d` calls an address: in a module, it counts from the start of its section.
u64 shown_address(const ElfFile& file, LinkAddress address);

/// The instructions of one function, with the names of what they call or jump to outside it. The binary must have code.
std::vector<Instruction> list_function(Binary& binary, const Extent& function);

}  // namespace kprof::binary
