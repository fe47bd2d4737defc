#include "binary/aliases.hpp"

#include <elf.h>

#include <set>

#include "base/text.hpp"
#include "binary/demangle.hpp"

namespace kprof::binary {
namespace {

using Symbols = std::span<const SymbolTable::Candidate>;

/// Nothing in a symbol table tells an alias from a folded function. C libraries mark their aliases by making them weak,
/// or by putting them among the reserved names.
bool is_made_alias(const SymbolTable::Candidate& other, const SymbolTable::Candidate& best) {
    if (other.type != STT_FUNC || other.size != best.size || other.is_outdated()) return true;
    if (other.name.starts_with("_Z") || other.name.starts_with("_R")) return false;
    return other.binding == STB_WEAK || best.binding == STB_WEAK || other.name.starts_with("__") ||
           other.name.find_first_not_of('_') > best.name.find_first_not_of('_');
}

}  // namespace

std::string name_shared_code(Symbols aliases) {
    constexpr size_t most_names = 8;
    const auto best = std::find_if(aliases.begin(), aliases.end(),
                                   [](const SymbolTable::Candidate& each) { return each.type != STT_GNU_IFUNC; });
    // An indirect function's symbol lies at the code that chooses it, which compilers call so.
    if (best == aliases.end()) return fmt::format("{}.resolver", indirect_function(aliases));
    std::vector<std::string> names;
    // Constructors and clones have several symbols that read alike.
    std::set<std::string> readings;
    for (const SymbolTable::Candidate& symbol : Symbols(best, aliases.end())) {
        const std::string_view name = without_version(symbol.name);
        if ((names.empty() || !is_made_alias(symbol, *best)) &&
            readings.insert(demangle(without_clone_suffix(name))).second)
            names.emplace_back(name);
    }
    if (names.size() > most_names) {
        names[most_names - 1] = fmt::format("{} more", names.size() - most_names + 1);
        names.resize(most_names);
    }
    return join(names, alternative_mark);
}

std::string_view indirect_function(Symbols aliases) {
    const auto is_indirect = [](const SymbolTable::Candidate& each) { return each.type == STT_GNU_IFUNC; };
    auto found = std::find_if(aliases.begin(), aliases.end(), [&](const SymbolTable::Candidate& each) {
        return is_indirect(each) && each.binding == STB_GLOBAL && !each.name.starts_with("__");
    });
    if (found == aliases.end()) found = std::find_if(aliases.begin(), aliases.end(), is_indirect);
    return found != aliases.end() ? without_version(found->name) : "";
}

}  // namespace kprof::binary
