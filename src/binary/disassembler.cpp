#include "binary/disassembler.hpp"

#include <elf.h>

#include "base/processor.hpp"
#include "binary/aarch64/disassembler.hpp"
#include "binary/x86_64/disassembler.hpp"

namespace kprof::binary {

std::vector<Instruction> disassemble(const ElfFile& file, Bytes code, LinkAddress start, LinkAddress origin) {
    if (file.machine() == EM_AARCH64) return aarch64::decode_all(code, start, origin);
    if (file.machine() != EM_X86_64 && file.machine() != EM_386) return {};
    return x86_64::decode_all(code, start, origin, file.machine() == EM_X86_64, file.is_relocatable());
}

std::vector<Instruction> disassemble_native(Bytes code, LinkAddress start) {
    if (this_processor == Processor::aarch64) return aarch64::decode_all(code, start, {});
    return this_processor == Processor::x86_64 ? x86_64::decode_all(code, start, {}, true, false)
                                               : std::vector<Instruction>();
}

}  // namespace kprof::binary
