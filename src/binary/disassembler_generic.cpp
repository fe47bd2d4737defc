#include "binary/disassembler.hpp"

namespace kprof::binary {

std::vector<Instruction> disassemble(const ElfFile& /*file*/, Bytes /*code*/, LinkAddress /*start*/,
                                     LinkAddress /*origin*/) {
    return {};
}

std::vector<Instruction> disassemble_native(Bytes /*code*/, LinkAddress /*start*/) { return {}; }

}  // namespace kprof::binary
