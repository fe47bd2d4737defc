#pragma once

#include <optional>

#include "binary/aarch64/word.hpp"
#include "binary/elf_file.hpp"
#include "unwind/aarch64/machine.hpp"

/// Rules that are read off the instructions.
namespace kprof::unwind::aarch64 {

using binary::aarch64::Word;

/// One that traps, where the file has none.
Word word_at(const binary::ElfFile& file, LinkAddress address);

/// For code without call frame information: follows the instructions from `next` to a return, keeping track of the
/// stack pointer. Nothing if no path gets there in a way that can be followed. `end` is that of the function, if known.
std::optional<Rule> infer_rule(const binary::ElfFile& file, LinkAddress next, bool after_call, LinkAddress end);

/// The same from the other side, for a function that never returns: follows it from its `start` to `next`.
std::optional<Rule> infer_from_start(const binary::ElfFile& file, LinkAddress start, LinkAddress next, LinkAddress end);

/// Before version 15, LLVM describes a frame only as it is between prologue and epilogue. Gives the rule for an
/// instruction within either, where `described` would be wrong.
std::optional<Rule> infer_at_edge(const binary::ElfFile& file, LinkAddress next, const Rule& described);

}  // namespace kprof::unwind::aarch64
