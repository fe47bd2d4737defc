#include "probes/kernel_exits.hpp"

#include "binary/disassembler.hpp"

namespace kprof::probes {

void add_kernel_function(Sites& sites, const binary::Extent& function, const kernel::Memory& memory,
                         const binary::SymbolTable& core) {
    using Flow = binary::Instruction::Flow;
    using Kind = Meaning::Kind;
    const auto number = static_cast<u32>(sites.functions.size());
    sites.functions.push_back({std::string(function.name), true, function.start});
    // The kernel runs the newest probe of a function first, so the time starts after the return probe is set up.
    sites.sites.push_back({.place = function.start, .meanings = {{Kind::enters, number}}});

    const auto code = binary::disassemble_native(memory.read({function.start}, function.size), {function.start});
    size_t returns = 0;
    size_t traps = 0;
    bool has_other_exits = false;
    for (const binary::Instruction& instruction : code) {
        // The size of a module's last function is a guess, and takes in the filling after it.
        constexpr size_t filling = 16;
        traps = instruction.mnemonic() == "int3" ? traps + 1 : 0;
        has_other_exits |= instruction.flow == Flow::undecoded;
        if (instruction.flow == Flow::undecoded || instruction.text == "add [rax], al" || traps == filling) break;
        const bool stays = instruction.target && instruction.target->value - function.start < function.size;
        if (instruction.flow == Flow::onwards || stays) continue;
        const binary::Extent* thunk =
            instruction.flow == Flow::jumps && instruction.target ? core.find(instruction.target->value) : nullptr;
        // The kernel unwinds from the byte after the probe, which mustn't be another instruction of the function. On
        // AArch64 it would skip the caller, since the frame is gone by then.
        const bool is_padded =
            instruction.flow == Flow::returns && &instruction != &code.back() && (&instruction)[1].mnemonic() == "int3";
        if (is_padded || (thunk != nullptr && thunk->name.ends_with("return_thunk"))) {
            sites.sites.push_back({.place = instruction.address.value, .meanings = {{Kind::returns, number}}});
            ++returns;
        } else {
            has_other_exits = true;
        }
    }
    sites.sites.push_back({.place = function.start,
                           .is_after_return = true,
                           .is_spare = returns > 0 && !has_other_exits,
                           .meanings = {{returns > 0 ? Kind::has_returned : Kind::returns, number}}});
}

}  // namespace kprof::probes
