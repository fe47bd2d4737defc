#pragma once

#include "binary/disassembler.hpp"

namespace kprof::binary::x86_64 {

/// `wide` is false for 32-bit code.
std::vector<Instruction> decode_all(Bytes code, LinkAddress start, LinkAddress origin, bool wide, bool stays_relative);

}  // namespace kprof::binary::x86_64
