#pragma once

#include <array>

#include "base/types.hpp"

namespace kprof::unwind {

/// How to get from a frame to its caller's.
struct Rule {
    enum class Kind : u8 {
        /// CFA = `base` + `offset`. On x86-64 the return address is just below it.
        offset,
        /// The same, but worked out from instructions, so that the result needs checking.
        inferred,
        frame_pointer,
        /// On AArch64, `offset` says how far the instruction is into the code that ends the handler.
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
    /// A register, in DWARF's numbering.
    u8 base = 0;
    i32 offset = 0;
    /// Where each of the processor's `callee_saved` is, from the CFA; 0 if it is unchanged.
    std::array<i16, 12> saved{};
    /// A bit for each of those that isn't 0.
    u16 saves = 0;
    /// Whether the frame pointer is this frame's own, as far as is known.
    bool has_frame_pointer = true;
    /// Of an inferred rule: the path may have run past a call that never returns, into another function.
    bool doubtful = false;
    /// It was entered as if the interrupted instruction had called it, so no call comes before its return address.
    bool interrupts = false;

    bool operator==(const Rule&) const = default;

    void save(size_t index, i64 place) {
        saved[index] = static_cast<i16>(place);
        saves = static_cast<u16>(saves | (place != 0 ? 1 << index : 0));
    }
};

enum class Step { caller, interrupted, root, failed };

}  // namespace kprof::unwind
