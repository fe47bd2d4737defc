#include "binary/disassembler.hpp"

namespace kprof::binary {

std::vector<Instruction> disassemble(const ElfFile& /*file*/, LinkAddress /*start*/, u64 /*size*/,
                                     LinkAddress /*origin*/) {
    return {};
}

}  // namespace kprof::binary
