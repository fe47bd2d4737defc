#include "binary/listing.hpp"

#include <elf.h>

#include "binary/demangle.hpp"

namespace kprof::binary {
namespace {

std::string readable(std::string_view name) { return shorten(demangle(std::string(name))); }

std::string with_distance(std::string_view name, u64 distance) {
    return readable(name) + (distance != 0 ? fmt::format("{:+#x}", static_cast<i64>(distance)) : "");
}

/// A function of a module, whose operands are blank until they are relocated.
class ModuleCode {
public:
    ModuleCode(const ElfFile& file, const Section& code, LinkAddress start, u64 size)
        : file_(file), start_(start), bytes_(file.read(start, size)) {
        if (const Section* table = file.symbol_table()) symbols_ = file.symbols(*table);
        for (const Section& table : file.sections()) {
            if (table.info != code.index) continue;
            for (Relocation relocation : file.relocations(table)) {
                relocation.offset = code.address + relocation.offset - start;
                if (relocation.offset >= bytes_.size() || bytes_.size() - relocation.offset < 4 ||
                    relocation.symbol >= symbols_.size())
                    continue;
                // A blank operand may not be printed at all, so each gets a number that can be found in the text.
                ByteWriter mark;
                mark.write(first_mark + static_cast<u32>(relocations_.size()));
                if (!has_words()) bytes_.replace(relocation.offset, 4, mark.bytes());
                relocations_.push_back(relocation);
            }
        }
    }

    std::vector<Instruction> list() {
        std::vector<Instruction> instructions =
            disassemble(file_, bytes_, start_, start_ - shown_address(file_, start_));
        for (size_t i = 0; i < relocations_.size(); ++i) {
            const LinkAddress place = start_ + relocations_[i].offset;
            const auto user =
                std::partition_point(instructions.begin(), instructions.end(),
                                     [place](const Instruction& each) { return each.address + each.size <= place; });
            if (user != instructions.end()) relocate(*user, relocations_[i], fmt::format("{:#x}", first_mark + i));
        }
        return instructions;
    }

private:
    static constexpr u32 first_mark = 0x5a5a0000;

    /// On AArch64 a relocation is for a whole instruction, and not for a field of its own.
    [[nodiscard]] bool has_words() const { return file_.machine() == EM_AARCH64; }

    /// Compilers refer to their own variables through the section.
    [[nodiscard]] std::string name_of(const Symbol& symbol, u64 distance) const {
        if (symbol.type != STT_SECTION || symbol.section == nullptr) return with_distance(symbol.name, distance);
        for (const Symbol& named : symbols_) {
            const u64 inside = symbol.address + distance - named.address;
            if (named.section == symbol.section && inside < named.size) return with_distance(named.name, inside);
        }
        return with_distance(symbol.section->name, distance);
    }

    void relocate(Instruction& user, const Relocation& relocation, const std::string& mark) const {
        const Symbol& symbol = symbols_[relocation.symbol];
        const bool relative = !has_words() && (relocation.type == R_X86_64_PC32 || relocation.type == R_X86_64_PLT32);
        // The addend allows for the bytes between the field and the next instruction.
        const u64 distance = static_cast<u64>(relocation.addend) +
                             (relative ? user.address + user.size - (start_ + relocation.offset) : 0);
        user.slot.reset();
        if (std::exchange(user.target, std::nullopt)) {
            user.text.erase(user.text.rfind(' '));
            if (symbol.section != nullptr) user.target = symbol.address + distance;
            user.text += user.target ? fmt::format(" {:#x}", shown_address(file_, *user.target))
                                     : fmt::format(" <{}>", name_of(symbol, distance));
        } else if (has_words()) {
            if (user.mnemonic() == "adrp") user.text.erase(user.text.rfind(' '));
            user.text += fmt::format(" <{}>", name_of(symbol, distance));
        } else if (const size_t at = user.text.find(mark); at != std::string::npos) {
            user.text.replace(at, mark.size(), name_of(symbol, distance));
        }
    }

    const ElfFile& file_;
    LinkAddress start_;
    std::string bytes_;
    std::vector<Symbol> symbols_;
    /// Their offsets count from the function's start.
    std::vector<Relocation> relocations_;
};

}  // namespace

u64 shown_address(const ElfFile& file, LinkAddress address) {
    const Section* section = file.is_relocatable() ? file.code_section_at(address) : nullptr;
    return section != nullptr ? address - section->address : address.value;
}

std::vector<Instruction> list_function(Binary& binary, const Extent& function) {
    const ElfFile& file = *binary.code();
    const LinkAddress start{function.start};
    const Section* code = file.is_relocatable() ? file.code_section_at(start) : nullptr;
    std::vector<Instruction> instructions = code != nullptr
                                                ? ModuleCode(file, *code, start, function.size).list()
                                                : disassemble(file, file.read(start, function.size), start, {});
    for (Instruction& instruction : instructions) {
        const std::string_view import = instruction.slot ? binary.linkage().slot_at(*instruction.slot) : "";
        if (!import.empty()) instruction.text += fmt::format(" <{}>", readable(import));
        const auto callee = instruction.target && *instruction.target - start >= function.size
                                ? binary.function_at(*instruction.target)
                                : std::nullopt;
        if (!callee || callee->name.empty()) continue;
        instruction.text +=
            fmt::format(" <{}>", with_distance(callee->name, instruction.target->value - callee->start));
    }
    return instructions;
}

}  // namespace kprof::binary
