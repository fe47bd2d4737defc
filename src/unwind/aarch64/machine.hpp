#pragma once

#include <array>

#include "unwind/rule.hpp"

namespace kprof::unwind::aarch64 {

/// DWARF and perf_event number them alike. `lr` holds the return address until a function saves it.
enum Register : u8 { fp = 29, lr, sp, pc };
using Registers = std::array<u64, pc + 1>;

constexpr std::array<int, 12> callee_saved{fp, lr, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28};
/// Positions in that.
constexpr size_t saved_fp = 0;
constexpr size_t saved_lr = 1;

/// Of a function that has not touched the stack.
constexpr Rule frameless{.kind = Rule::Kind::inferred, .base = sp, .has_frame_pointer = false};

/// Whether the two are saved as the pair that a frame pointer points at.
constexpr bool has_frame_record(const Rule& rule) {
    return rule.saved[saved_fp] != 0 && rule.saved[saved_lr] == rule.saved[saved_fp] + 8;
}

}  // namespace kprof::unwind::aarch64
