#pragma once

#include <optional>
#include <span>

#include "base/processor.hpp"
#include "binary/binary.hpp"

/// Working out where a kernel was loaded when it wouldn't say.
namespace kprof::kernel {

/// KASLR moves the kernel by a multiple of this.
constexpr u64 slide_step(Processor processor) { return processor == Processor::aarch64 ? 64 << 10 : 2 << 20; }

/// Whether a task's kernel frames can begin in a function of this name. The idle task's start is left out: it lies as
/// far into its 2 MiB as the system-call entry does into its own.
bool is_entry_point(std::string_view name);
/// Whether the frame above a function of this name is an instruction that was interrupted, and not one after a call.
bool interrupts_kernel(std::string_view name);

/// Finds what to add to addresses to make them those of `symbols`. `outermost` are the outermost frames of kernel
/// stacks: the right amount puts them in the few functions through which the kernel is entered, and no other does.
std::optional<u64> fit_to_entry_points(const binary::SymbolTable& symbols, std::span<const u64> outermost);

struct SlideFit {
    std::optional<u64> slide;
    /// There were enough addresses, and no slide fits them.
    bool is_refuted = false;
};

/// The same where there are no stacks: the right slide puts each sampled address at the start of an instruction, and
/// any other only about one in four. The addresses must be distinct. Only x86-64 has instructions of many lengths.
SlideFit fit_to_instructions(binary::Binary& vmlinux, std::span<const u64> addresses);

}  // namespace kprof::kernel
