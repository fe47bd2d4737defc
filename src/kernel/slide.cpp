#include "kernel/slide.hpp"

#include <elf.h>

#include <set>

#include "base/text.hpp"
#include "binary/disassembler.hpp"

namespace kprof::kernel {

namespace {

bool is_entry_of_aarch64(std::string_view name) {
    // The last two are those before Linux 5.14.
    return (name.starts_with("el0t_64_") && !name.ends_with("_handler")) || name == "el0_sync" || name == "el0_irq";
}

}  // namespace

bool is_entry_point(std::string_view name) {
    return starts_with_any(name, {"entry_SYS", "entry_INT80", "asm_exc_", "asm_sysvec_", "ret_from_fork"}) ||
           name == "asm_common_interrupt" || name == "asm_int80_emulation" || name == "asm_fred_entrypoint_user" ||
           is_entry_of_aarch64(name);
}

bool interrupts_kernel(std::string_view name) {
    return name.starts_with("asm_") || (name.starts_with("el1h_64_") && !name.ends_with("_handler"));
}

std::optional<u64> fit_to_entry_points(const binary::SymbolTable& symbols, std::span<const u64> outermost) {
    std::vector<binary::Extent> entries;
    std::copy_if(symbols.all().begin(), symbols.all().end(), std::back_inserter(entries),
                 [](const binary::Extent& function) { return is_entry_point(function.name); });
    const bool is_aarch64 = std::any_of(entries.begin(), entries.end(),
                                        [](const binary::Extent& entry) { return is_entry_of_aarch64(entry.name); });
    const u64 step = slide_step(is_aarch64 ? Processor::aarch64 : Processor::x86_64);
    // The right amount puts most of the addresses in an entry, so some of any few.
    constexpr size_t few = 16;
    std::set<u64> candidates;
    for (size_t i = 0; i < outermost.size(); i += outermost.size() / few + 1) {
        for (const binary::Extent& entry : entries)
            candidates.insert((entry.start - outermost[i] + step - 1) / step * step);
    }
    std::optional<u64> fit;
    for (const u64 shift : candidates) {
        const auto hits = std::count_if(outermost.begin(), outermost.end(), [&](u64 address) {
            const binary::Extent* function = symbols.find(address + shift);
            return function != nullptr && is_entry_point(function->name);
        });
        if (static_cast<size_t>(hits) * 2 <= outermost.size()) continue;
        if (fit) return std::nullopt;
        fit = shift;
    }
    return fit;
}

SlideFit fit_to_instructions(binary::Binary& vmlinux, std::span<const u64> addresses) {
    constexpr size_t fewest = 16;
    constexpr size_t enough = 200;
    // On x86-64 the kernel lies in this gigabyte, and its modules above it.
    constexpr u64 window = 0xffffffff80000000;
    constexpr u64 window_size = u64{1} << 30;
    std::vector<u64> own;
    for (const u64 address : addresses) {
        if (address - window < window_size && own.size() < enough) own.push_back(address);
    }
    if (own.size() < fewest || vmlinux.file().machine() != EM_X86_64) return {};
    const auto starts_instruction = [&vmlinux](LinkAddress address) {
        const binary::Extent* function = vmlinux.symbols().find(address.value);
        if (function == nullptr) return false;
        constexpr size_t longest_instruction = 15;
        const LinkAddress start{function->start};
        const std::string code = vmlinux.file().read(start, address - start + longest_instruction);
        const auto instructions = binary::disassemble(vmlinux.file(), code, start, {});
        return std::any_of(instructions.begin(), instructions.end(),
                           [address](const auto& each) { return each.address == address; });
    };
    std::vector<u64> fitting;
    for (u64 slide = 0; slide < window_size; slide += slide_step(Processor::x86_64)) {
        // The kernel patches some of its instructions.
        size_t misses = 0;
        for (size_t i = 0; i < own.size() && misses <= own.size() / 8; ++i)
            misses += starts_instruction({own[i] - slide}) ? 0U : 1U;
        if (misses <= own.size() / 8) fitting.push_back(slide);
    }
    return {fitting.size() == 1 ? std::optional(fitting.front()) : std::nullopt, fitting.empty()};
}

}  // namespace kprof::kernel
