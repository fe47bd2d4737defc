#pragma once

#include <optional>

#include "binary/elf_file.hpp"
#include "unwind/x86_64/machine.hpp"

namespace kprof::unwind::x86_64 {

/// For code without call frame information: follows the instructions from `next` to a return, keeping track of the
/// stack pointer. Nothing if no path gets there in a way that can be followed. `end` is that of the function, if known.
/// Code that only ends its thread is a root.
std::optional<Rule> infer_rule(const binary::ElfFile& file, LinkAddress next, bool after_call, LinkAddress end);

/// The same from the other side, for a function that never returns: follows it from its `start` to `next`.
std::optional<Rule> infer_from_start(const binary::ElfFile& file, LinkAddress start, LinkAddress next, LinkAddress end,
                                     bool may_use_frame_pointer = true);

/// Whether the instruction that ends just before `address` can be a call.
bool follows_call(const binary::ElfFile& file, LinkAddress address);

/// The target of the direct call that ends just before `address`, if there is one.
std::optional<LinkAddress> call_target(const binary::ElfFile& file, LinkAddress address);

}  // namespace kprof::unwind::x86_64
