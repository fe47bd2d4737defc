#pragma once

#include <optional>
#include <vector>

#include "binary/symbol_table.hpp"

/// Recognising calls in a file's code, for whichever processor that is.
namespace kprof::unwind {

/// Whether the instruction that ends just before `address` can be a call.
bool follows_call(const binary::ElfFile& file, LinkAddress address);

/// The target of the direct call that ends just before `address`, if there is one.
std::optional<LinkAddress> call_target(const binary::ElfFile& file, LinkAddress address);

/// The last byte of each direct call from the function to `callee`.
std::vector<LinkAddress> calls_between(const binary::ElfFile& file, const binary::Extent& caller, LinkAddress callee);

}  // namespace kprof::unwind
