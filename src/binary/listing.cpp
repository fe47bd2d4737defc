#include "binary/listing.hpp"

#include "binary/demangle.hpp"

namespace kprof::binary {
namespace {

/// A module's calls and jumps have no target until they are relocated.
void apply_relocations(const ElfFile& file, const Section& code, std::vector<Instruction>& instructions) {
    const Section* symbol_table = file.symbol_table();
    if (symbol_table == nullptr) return;
    const std::vector<Symbol> symbols = file.symbols(*symbol_table);
    for (const Section& table : file.sections()) {
        if (table.info != code.index) continue;
        for (const Relocation& relocation : file.relocations(table)) {
            const LinkAddress place = code.address + relocation.offset;
            const auto user =
                std::partition_point(instructions.begin(), instructions.end(),
                                     [place](const Instruction& each) { return each.address + each.size <= place; });
            if (user == instructions.end() || user->address > place || relocation.symbol >= symbols.size()) continue;
            const Symbol& symbol = symbols[relocation.symbol];
            const std::string name(symbol.name.empty() && symbol.section != nullptr ? symbol.section->name
                                                                                    : symbol.name);
            user->slot.reset();
            if (!std::exchange(user->target, std::nullopt)) {
                user->text += fmt::format("  # {}", name);
                continue;
            }
            user->text.erase(user->text.rfind(' '));
            // The addend allows for the bytes between the field and the next instruction.
            if (symbol.section != nullptr)
                user->target =
                    symbol.address + static_cast<u64>(relocation.addend) + (user->address + user->size - place);
            user->text +=
                user->target ? fmt::format(" {:#x}", shown_address(file, *user->target)) : fmt::format(" <{}>", name);
        }
    }
}

}  // namespace

u64 shown_address(const ElfFile& file, LinkAddress address) {
    const Section* section = file.is_relocatable() ? file.code_section_at(address) : nullptr;
    return section != nullptr ? address - section->address : address.value;
}

std::vector<Instruction> list_function(Binary& binary, const Extent& function) {
    const ElfFile& file = *binary.code();
    const LinkAddress start{function.start};
    std::vector<Instruction> instructions = disassemble(file, start, function.size, start - shown_address(file, start));
    if (const Section* code = file.is_relocatable() ? file.code_section_at(start) : nullptr)
        apply_relocations(file, *code, instructions);
    const auto readable = [](std::string_view name) { return shorten(demangle(std::string(name))); };
    for (Instruction& instruction : instructions) {
        const std::string_view import = instruction.slot ? binary.linkage().slot_at(*instruction.slot) : "";
        if (!import.empty()) instruction.text += fmt::format(" <{}>", readable(import));
        const auto callee = instruction.target && *instruction.target - start >= function.size
                                ? binary.function_at(*instruction.target)
                                : std::nullopt;
        if (!callee || callee->name.empty()) continue;
        const u64 distance = instruction.target->value - callee->start;
        instruction.text +=
            fmt::format(" <{}{}>", readable(callee->name), distance != 0 ? fmt::format("+{:#x}", distance) : "");
    }
    return instructions;
}

}  // namespace kprof::binary
