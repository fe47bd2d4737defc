#pragma once

#include <array>

#include "unwind/rule.hpp"
#include "unwind/stack_copy.hpp"

namespace kprof::unwind::x86_64 {

/// In DWARF's numbering.
enum Register : u8 { rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip };
using Registers = std::array<u64, rip + 1>;

constexpr std::array<int, 6> callee_saved{rbp, rbx, r12, r13, r14, r15};

}  // namespace kprof::unwind::x86_64
