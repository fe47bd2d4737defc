#include "analysis/kernel_listing.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kprof::analysis {
namespace {

using binary::Instruction;

/// Operands are spelled otherwise in memory, but for the name of what is called.
bool are_alike(const Instruction& ran, const Instruction& in_file) {
    const auto callee = [](const Instruction& instruction) {
        const std::string_view text = instruction.text;
        const std::string_view name = instruction.mnemonic();
        const bool is_call = name == "call" || name == "jmp" || name == "bl" || name == "b";
        return is_call && text.ends_with('>') ? text.substr(text.rfind('<')) : "";
    };
    return ran.address == in_file.address && ran.size == in_file.size && ran.mnemonic() == in_file.mnemonic() &&
           callee(ran) == callee(in_file);
}

}  // namespace

const RunningCode* running_code_of(const Profile& profile, FunctionId function) {
    const auto found = std::find_if(profile.running_code.begin(), profile.running_code.end(),
                                    [function](const RunningCode& code) { return code.function == function; });
    return found != profile.running_code.end() && !found->instructions.empty() ? &*found : nullptr;
}

std::vector<Instruction> list_running_code(const RunningCode& code, LinkAddress start, u64 shown_start) {
    std::vector<Instruction> listed;
    LinkAddress address = start;
    for (const auto& [size, text, target] : code.instructions) {
        listed.push_back({address, size, target ? fmt::format("{} {:#x}", text, shown_start + *target) : text,
                          target ? std::optional(start + *target) : std::nullopt});
        address = address + size;
    }
    return listed;
}

Patches compare_with_file(std::span<Instruction> ran, std::span<const Instruction> in_file) {
    // The kernel fills in some constants of 64 bits.
    constexpr u64 size_with_such_a_constant = 10;
    Patches patches;
    for (Instruction& instruction : ran) {
        const auto original = std::partition_point(in_file.begin(), in_file.end(), [&](const Instruction& each) {
            return each.address < instruction.address;
        });
        if (original == in_file.end() || original->address != instruction.address) continue;
        if (!are_alike(instruction, *original)) {
            patches[instruction.address] = "the file has " + original->text;
        } else if (instruction.text.find('<') != std::string::npos && instruction.size != size_with_such_a_constant &&
                   !instruction.text.ends_with("<constant>")) {
            instruction.text = original->text;
        }
    }
    return patches;
}

Patches patches_listed(std::span<const Instruction> in_file, const std::map<LinkAddress, kernel::PatchSite>& sites) {
    Patches patches;
    for (const Instruction& instruction : in_file) {
        const auto after = sites.lower_bound(instruction.address + instruction.size);
        if (after == sites.begin()) continue;
        const auto& [start, site] = *std::prev(after);
        if (start + site.size > instruction.address)
            patches[instruction.address] = fmt::format("patched at run time ({})", site.kind);
    }
    return patches;
}

}  // namespace kprof::analysis
