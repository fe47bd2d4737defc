#pragma once

#include <array>
#include <cstring>
#include <optional>

#include "base/bytes.hpp"

namespace kprof::unwind {

/// In DWARF's numbering.
enum Register : u8 { rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip };
using Registers = std::array<u64, rip + 1>;

constexpr std::array<int, 6> callee_saved{rbp, rbx, r12, r13, r14, r15};

/// The part of a stack that was copied.
struct StackCopy {
    u64 start = 0;
    Bytes bytes;
    /// The last address that the copy didn't reach.
    mutable u64 missed = 0;

    /// Leaves `value` alone where the copy doesn't reach.
    template <typename Word>
    bool read(u64 address, Word& value) const {
        if (bytes.size() < sizeof value || address - start > bytes.size() - sizeof value) {
            missed = address;
            return false;
        }
        std::memcpy(&value, bytes.data() + (address - start), sizeof value);
        return true;
    }
};

/// How to get from a frame to its caller's.
struct Rule {
    enum class Kind : u8 {
        /// CFA = `base` + `offset`, with the return address just below it.
        offset,
        /// The same, but worked out from instructions, so that the result needs checking.
        inferred,
        frame_pointer,
        signal,
        /// It takes the evaluation of expressions.
        complex,
        root,
        /// A root whose start no call precedes: it was put on a new stack as the place to return to.
        planted,
        /// Go's runtime changes stacks here, and only the frame pointer leads back.
        stack_switch,
    };

    Kind kind = Kind::frame_pointer;
    u8 base = rsp;
    i32 offset = 0;
    /// Where each callee-saved register is, from the CFA; 0 if it is unchanged.
    std::array<i16, callee_saved.size()> saved{};
    /// A bit for each of those that isn't 0.
    u8 saves = 0;
    /// Whether the frame pointer is this frame's own, as far as is known.
    bool has_frame_pointer = true;
    /// Of an inferred rule: the path may have run past a call that never returns, into another function.
    bool doubtful = false;
    /// It was entered as if the interrupted instruction had called it, so no call comes before its return address.
    bool interrupts = false;

    bool operator==(const Rule&) const = default;

    void save(size_t index, i64 place) {
        saved[index] = static_cast<i16>(place);
        saves = static_cast<u8>(saves | (place != 0 ? 1 << index : 0));
    }
};

}  // namespace kprof::unwind
