#include "kernel/slide.hpp"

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

}  // namespace kprof::kernel
