#pragma once

#include <optional>
#include <string>
#include <vector>

#include "binary/elf_file.hpp"

namespace kprof::binary {

struct Instruction {
    enum class Flow : u8 { onwards, branches, jumps, returns, undecoded };

    LinkAddress address;
    u64 size = 0;
    std::string text;
    /// Where it jumps or calls to.
    std::optional<LinkAddress> target;
    /// The slot that it jumps or calls through.
    std::optional<LinkAddress> slot;
    /// A call goes onwards.
    Flow flow = Flow::onwards;

    [[nodiscard]] std::string_view mnemonic() const { return std::string_view(text).substr(0, text.find(' ')); }
};

/// Covers every byte: what doesn't decode becomes one "(bad)" for each, or on AArch64 one ".inst" for each word. The
/// text counts addresses from `origin`. In a module of x86-64, operands stay relative to the instruction. Empty for a
/// processor that kprof can't disassemble.
std::vector<Instruction> disassemble(const ElfFile& file, Bytes code, LinkAddress start, LinkAddress origin);

/// The same for code in the memory of this machine's kernel.
std::vector<Instruction> disassemble_native(Bytes code, LinkAddress start);

}  // namespace kprof::binary
