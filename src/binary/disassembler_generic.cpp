#include "binary/disassembler.hpp"

namespace kprof::binary {

std::vector<Instruction> disassemble(const ElfFile& /*file*/, Bytes /*code*/, LinkAddress /*start*/,
                                     LinkAddress /*origin*/) {
    return {};
}

}  // namespace kprof::binary
