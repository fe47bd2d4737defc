#include "binary/symbol_table.hpp"

#include <elf.h>

#include <tuple>

#include "base/text.hpp"
#include "binary/demangle.hpp"

namespace kprof::binary {
namespace {

using Candidate = SymbolTable::Candidate;

bool starts_earlier(const Candidate& a, const Candidate& b) { return a.start < b.start; }

/// Padding before a function, the edge of a section or an array, or the 32-bit twin of a system call.
bool is_poor_kernel_name(std::string_view name) {
    constexpr std::array<std::string_view, 7> openings{"__pfx_",  "__cfi_", "__ia32_", "__start_",
                                                       "__stop_", "__end_", "__begin_"};
    constexpr std::array<std::string_view, 4> edges{"_start", "_end", "_begin", "_array"};
    const bool is_edge =
        (name.starts_with('_') || contains(name, "text_")) &&
        std::any_of(edges.begin(), edges.end(), [name](std::string_view edge) { return name.ends_with(edge); });
    return is_edge ||
           std::any_of(openings.begin(), openings.end(),
                       [name](std::string_view opening) { return name.starts_with(opening); }) ||
           name == "_text" || name == "_stext" || name == "_etext" || name == "_sinittext" || name == "_einittext" ||
           name == "init_module" || name == "cleanup_module";
}

/// Among aliases the lowest rank wins: the name that a programmer would have written.
auto rank(const Candidate& symbol, SymbolTable::Rules rules) {
    const size_t underscores = symbol.name.find_first_not_of('_');
    const bool weak = symbol.binding == STB_WEAK;
    const bool local = symbol.binding == STB_LOCAL;
    if (rules == SymbolTable::Rules::kernel) {
        return std::tuple(is_poor_kernel_name(symbol.name), weak, local, underscores, false, ~symbol.name.size(),
                          symbol.name);
    }

    // Such as bcmp for memcmp, and the names by which glibc calls itself.
    const bool is_second_name = (weak && underscores == 0) || symbol.name.starts_with("__GI_");
    return std::tuple(symbol.size == 0, symbol.is_outdated(), local, underscores, is_second_name, symbol.name.size(),
                      symbol.name);
}

}  // namespace

bool Candidate::is_outdated() const { return outdated || (contains(name, "@") && !contains(name, "@@")); }

SymbolTable::SymbolTable(std::vector<Candidate> candidates, Rules rules) {
    if (!std::is_sorted(candidates.begin(), candidates.end(), starts_earlier))
        std::sort(candidates.begin(), candidates.end(), starts_earlier);
    extents_.reserve(candidates.size());
    u64 sized_until = 0;
    for (size_t next = 0; next < candidates.size();) {
        const auto first = candidates.begin() + static_cast<ptrdiff_t>(next);
        for (++next; next < candidates.size() && candidates[next].start == first->start;) ++next;
        const std::span group(first, candidates.begin() + static_cast<ptrdiff_t>(next));
        if (group.size() > 1)
            std::sort(group.begin(), group.end(),
                      [rules](const Candidate& a, const Candidate& b) { return rank(a, rules) < rank(b, rules); });
        const Candidate* best = &group.front();
        if (rules == Rules::user && (group.size() > 1 || best->type == STT_GNU_IFUNC))
            aliases_.insert(aliases_.end(), group.begin(), group.end());
        const std::string_view name = rules == Rules::user ? without_version(best->name) : best->name;
        if (rules == Rules::user && best->size != 0) {
            extents_.push_back({name, best->start, best->size, false});
            sized_until = std::max(sized_until, best->start + best->size);
        } else if (best->start >= sized_until && best->start < best->bound) {
            const u64 end = next < candidates.size() ? std::min(candidates[next].start, best->bound) : best->bound;
            extents_.push_back({name, best->start, end - best->start, true, best->size});
        }
    }
}

std::vector<Candidate> SymbolTable::gather(const ElfFile& file, u32 table_type) {
    std::vector<Candidate> candidates;
    const Section* table = file.section_of_type(table_type);
    if (table == nullptr) return candidates;
    for (const Symbol& symbol : file.symbols(*table)) {
        const bool names_code = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC || symbol.type == STT_NOTYPE;
        if (!names_code || symbol.section == nullptr || !symbol.section->is_code()) continue;
        // Assemblers' own labels, and the marks that tell Arm code from data.
        if (symbol.name.empty() || symbol.name.starts_with(".L") || symbol.name.starts_with('$')) continue;
        // mold's own names for stubs, and the edges of what the linker gathered, name no function.
        if (symbol.size == 0 && (symbol.name.ends_with("$plt") || symbol.name.ends_with("$pltgot") ||
                                 symbol.name == "_PROCEDURE_LINKAGE_TABLE_" || symbol.name == "__ehdr_start" ||
                                 symbol.name == "__executable_start"))
            continue;
        candidates.push_back({symbol.name, symbol.address.value, symbol.size,
                              symbol.section->address.value + symbol.section->size, symbol.binding, symbol.type,
                              symbol.outdated});
    }
    return candidates;
}

std::span<const Candidate> SymbolTable::aliases_at(u64 start) const {
    const auto [first, end] =
        std::equal_range(aliases_.begin(), aliases_.end(), Candidate{.start = start}, starts_earlier);
    return {first, end};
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
