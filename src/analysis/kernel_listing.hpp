#pragma once

#include <map>

#include "binary/disassembler.hpp"
#include "kernel/patch_sites.hpp"
#include "profile/profile.hpp"

/// The kernel rewrites its code as it boots and runs, so a file doesn't tell all that ran.
namespace kprof::analysis {

/// By address, what is to be said of an instruction.
using Patches = std::map<LinkAddress, std::string>;

/// Null if the recording has none.
const RunningCode* running_code_of(const Profile& profile, FunctionId function);

/// As if it lay at `start`, which is shown as `shown_start`.
std::vector<binary::Instruction> list_running_code(const RunningCode& code, LinkAddress start, u64 shown_start);

/// Returns what the file has in place of the instructions that ran. The others get its names for their data.
Patches compare_with_file(std::span<binary::Instruction> ran, std::span<const binary::Instruction> in_file);

/// Which of a file's instructions the kernel may have replaced.
Patches patches_listed(std::span<const binary::Instruction> in_file,
                       const std::map<LinkAddress, kernel::PatchSite>& sites);

}  // namespace kprof::analysis
