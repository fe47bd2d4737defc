#include "binary/symbol_table.hpp"

#include <elf.h>

#include <tuple>

#include "base/text.hpp"

namespace kprof::binary {
namespace {

using Candidate = SymbolTable::Candidate;

/// Padding before a function, a section's edge, or the 32-bit twin of a system call.
bool is_poor_kernel_name(std::string_view name) {
    return name.starts_with("__pfx_") || name.starts_with("__cfi_") || name.starts_with("__ia32_") ||
           name.ends_with("text_start") || name.ends_with("text_end") || name == "_text" || name == "_stext" ||
           name == "_sinittext" || name == "init_module" || name == "cleanup_module";
}

/// Among aliases the lowest rank wins: the name that a programmer would have written.
auto rank(const Candidate& symbol, SymbolTable::Rules rules) {
    const size_t underscores = symbol.name.find_first_not_of('_');
    const bool weak = symbol.binding == STB_WEAK;
    const bool local = symbol.binding == STB_LOCAL;
    if (rules == SymbolTable::Rules::kernel) {
        return std::tuple(is_poor_kernel_name(symbol.name), weak, local, underscores, ~symbol.name.size(), symbol.name);
    }
    const bool old_version = contains(symbol.name, "@") && !contains(symbol.name, "@@");
    return std::tuple(symbol.size == 0, old_version, local, underscores, symbol.name.size(), symbol.name);
}

}  // namespace

SymbolTable::SymbolTable(std::vector<Candidate> candidates, Rules rules) {
    const auto by_start = [](const Candidate& a, const Candidate& b) { return a.start < b.start; };
    if (!std::is_sorted(candidates.begin(), candidates.end(), by_start))
        std::sort(candidates.begin(), candidates.end(), by_start);
    extents_.reserve(candidates.size());
    u64 sized_until = 0;
    for (size_t next = 0; next < candidates.size();) {
        const Candidate* best = &candidates[next];
        for (++next; next < candidates.size() && candidates[next].start == best->start; ++next) {
            if (rank(candidates[next], rules) < rank(*best, rules)) best = &candidates[next];
        }
        const std::string_view name = rules == Rules::user ? best->name.substr(0, best->name.find('@', 1)) : best->name;
        if (rules == Rules::user && best->size != 0) {
            extents_.push_back({name, best->start, best->size, false});
            sized_until = std::max(sized_until, best->start + best->size);
        } else if (best->start >= sized_until && best->start < best->bound) {
            const u64 end = next < candidates.size() ? std::min(candidates[next].start, best->bound) : best->bound;
            extents_.push_back({name, best->start, end - best->start, true, best->size});
        }
    }
}

void SymbolTable::gather(const ElfFile& file, std::vector<Candidate>& candidates) {
    const Section* table = file.symbol_table();
    if (table == nullptr) table = file.section_of_type(SHT_DYNSYM);
    if (table == nullptr) return;
    for (const Symbol& symbol : file.symbols(*table)) {
        const bool names_code = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC || symbol.type == STT_NOTYPE;
        if (!names_code || symbol.section == nullptr || !symbol.section->is_code()) continue;
        // Assemblers' own labels, and the marks that tell Arm code from data.
        if (symbol.name.empty() || symbol.name.starts_with(".L") || symbol.name.starts_with('$')) continue;
        candidates.push_back({symbol.name, symbol.address.value, symbol.size,
                              symbol.section->address.value + symbol.section->size, symbol.binding});
    }
}

const Extent* SymbolTable::find(u64 address) const {
    auto after = std::upper_bound(extents_.begin(), extents_.end(), address,
                                  [](u64 wanted, const Extent& extent) { return wanted < extent.start; });
    // A function may hold a few smaller ones, as assembly with several entry points does.
    for (int tries = 0; tries < 4 && after != extents_.begin(); ++tries) {
        --after;
        if (address - after->start < after->size) return &*after;
    }
    return nullptr;
}

}  // namespace kprof::binary
