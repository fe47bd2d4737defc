#pragma once

#include <bit>

#include "unwind/x86_64/machine.hpp"

/// The ways from a frame's registers to its caller's that need nothing but the stack.
namespace kprof::unwind::x86_64 {

/// The registers in the kernel's signal frame, which start this far above the stack pointer.
constexpr std::array<Register, 17> signal_order{r8,  r9,  r10, r11, r12, r13, r14, r15, rdi,
                                                rsi, rbp, rbx, rdx, rax, rcx, rsp, rip};
constexpr u64 signal_registers_offset = 40;

[[gnu::always_inline]] inline Step step_by_offset(const Rule& rule, const StackCopy& stack, Registers& registers) {
    const u64 cfa = registers[rule.base] + static_cast<u64>(i64{rule.offset});
    if (cfa <= registers[rsp] || !stack.read(cfa - 8, registers[rip])) return Step::failed;
    // In an epilogue a slot may lie below the stack pointer, outside the copy; the register has been restored by then.
    for (unsigned left = rule.saves; left != 0; left &= left - 1) {
        const auto i = static_cast<size_t>(std::countr_zero(left));
        stack.read(cfa + static_cast<u64>(i64{rule.saved[i]}), registers[static_cast<size_t>(callee_saved[i])]);
    }
    registers[rsp] = cfa;
    return registers[rip] == 0 && rule.kind == Rule::Kind::offset ? Step::root : Step::caller;
}

template <typename Word>
Step step_by_frame_pointer(const StackCopy& stack, Registers& registers) {
    const u64 frame = registers[rbp];
    Word saved_frame = 0;
    Word return_address = 0;
    if (frame < registers[rsp] || frame % sizeof(Word) != 0 || !stack.read(frame, saved_frame) ||
        !stack.read(frame + sizeof(Word), return_address)) {
        return Step::failed;
    }
    registers[rbp] = saved_frame;
    registers[rip] = return_address;
    registers[rsp] = frame + 2 * sizeof(Word);
    return Step::caller;
}

inline Step step_out_of_signal(const StackCopy& stack, Registers& registers) {
    u64 slot = registers[rsp] + signal_registers_offset;
    for (const Register name : signal_order) {
        if (!stack.read(slot, registers[name])) return Step::failed;
        slot += 8;
    }
    return Step::interrupted;
}

}  // namespace kprof::unwind::x86_64
