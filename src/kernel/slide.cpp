#include "kernel/slide.hpp"

#include "binary/disassembler.hpp"

namespace kprof::kernel {

bool is_entry_point(std::string_view name) {
    return name.starts_with("entry_SYS") || name.starts_with("entry_INT80") || name.starts_with("asm_exc_") ||
           name.starts_with("asm_sysvec_") || name == "asm_common_interrupt" || name == "asm_int80_emulation" ||
           name.starts_with("ret_from_fork") || name.starts_with("el0t_64_");
}

std::optional<u64> fit_to_entry_points(const binary::SymbolTable& symbols, std::span<const u64> outermost) {
    const auto entry = std::find_if(symbols.all().begin(), symbols.all().end(),
                                    [](const binary::Extent& function) { return is_entry_point(function.name); });
    if (entry == symbols.all().end() || outermost.empty()) return std::nullopt;
    constexpr u64 widest_kernel = 128;
    const u64 lowest = (entry->start - outermost[outermost.size() / 2]) / slide_step * slide_step;
    std::optional<u64> fit;
    for (u64 step = 0; step <= widest_kernel; ++step) {
        const u64 shift = lowest + step * slide_step;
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
    if (own.size() < fewest) return {};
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
    for (u64 slide = 0; slide < window_size; slide += slide_step) {
        // The kernel patches some of its instructions.
        size_t misses = 0;
        for (size_t i = 0; i < own.size() && misses <= own.size() / 8; ++i)
            misses += starts_instruction({own[i] - slide}) ? 0U : 1U;
        if (misses <= own.size() / 8) fitting.push_back(slide);
    }
    return {fitting.size() == 1 ? std::optional(fitting.front()) : std::nullopt, fitting.empty()};
}

}  // namespace kprof::kernel
