#include "binary/aliases.hpp"

#include <elf.h>

#include <set>

#include "base/text.hpp"
#include "binary/demangle.hpp"

namespace kprof::binary {
namespace {

using Symbols = std::span<const SymbolTable::Candidate>;

std::string_view stem_of(std::string_view name) {
    name = without_version(name);
    return name.substr(std::min(name.find_first_not_of('_'), name.size()));
}

bool is_reserved(std::string_view name) {
    return name.size() > 1 && name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
}

/// Nothing in a symbol table tells an alias from a folded function. C libraries mark their aliases by making them weak,
/// or by putting underscores before them. Elsewhere the names must also be alike.
bool is_made_alias(const SymbolTable::Candidate& other, const SymbolTable::Candidate& best, bool in_c_library) {
    if (other.type != STT_FUNC || other.size != best.size || other.is_outdated()) return true;
    if (other.name.starts_with("_Z") || other.name.starts_with("_R")) return false;
    const bool is_marked = other.binding == STB_WEAK || best.binding == STB_WEAK || other.name.starts_with("__") ||
                           other.name.find_first_not_of('_') > best.name.find_first_not_of('_');
    const bool are_alike = contains(stem_of(other.name), stem_of(best.name)) ||
                           contains(stem_of(best.name), stem_of(other.name)) ||
                           (is_reserved(other.name) && is_reserved(best.name));
    return is_marked && (in_c_library || are_alike);
}

}  // namespace

std::string name_shared_code(Symbols aliases, bool in_c_library) {
    const auto best = std::find_if(aliases.begin(), aliases.end(),
                                   [](const SymbolTable::Candidate& each) { return each.type != STT_GNU_IFUNC; });
    // An indirect function's symbol lies at the code that chooses it, which compilers call so.
    if (best == aliases.end()) return fmt::format("{}.resolver", indirect_function(aliases));
    std::vector<std::string> names;
    // Constructors and clones have several symbols that read alike.
    std::set<std::string> readings;
    for (const SymbolTable::Candidate& symbol : Symbols(best, aliases.end())) {
        const std::string_view name = without_version(symbol.name);
        if ((names.empty() || !is_made_alias(symbol, *best, in_c_library)) &&
            readings.insert(demangle(without_clone_suffix(name))).second)
            names.emplace_back(name);
    }
    return join_alternatives(std::move(names));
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
