#pragma once

#include "binary/disassembler.hpp"

namespace kprof::binary::aarch64 {

std::vector<Instruction> decode_all(Bytes code, LinkAddress start, LinkAddress origin);

}  // namespace kprof::binary::aarch64
