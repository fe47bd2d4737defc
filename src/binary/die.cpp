#include "binary/die.hpp"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

namespace kprof::binary {
namespace {

/// References may form a ring in a damaged file.
constexpr int most_references = 16;

/// Only a function's first declaration stands inside its scope.
Dwarf_Die declaration_of(Dwarf_Die die) {
    Dwarf_Attribute link;
    for (int left = most_references; left > 0; --left) {
        if (dwarf_attr(&die, DW_AT_abstract_origin, &link) == nullptr &&
            dwarf_attr(&die, DW_AT_specification, &link) == nullptr &&
            dwarf_attr(&die, DW_AT_signature, &link) == nullptr)
            break;
        Dwarf_Die target;
        if (dwarf_formref_die(&link, &target) == nullptr) break;
        die = target;
    }
    return die;
}

bool has_scopes(Dwarf_Die& die) {
    Dwarf_Die unit;
    const int language = dwarf_srclang(dwarf_diecu(&die, &unit, nullptr, nullptr));
    // A unit that dwz made has no language.
    return language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 && language != DW_LANG_C11 &&
           language != DW_LANG_Go;
}

}  // namespace

std::string text_of(Dwarf_Die& die, std::initializer_list<unsigned> names) {
    Dwarf_Attribute attribute;
    for (const unsigned name : names) {
        if (const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute))) return text;
    }
    return "";
}

u64 number_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? value : 0;
}

std::vector<std::pair<u64, u64>> ranges_of(Dwarf_Die& die, u64 unit_base) {
    std::vector<std::pair<u64, u64>> ranges;
    const bool is_list = unit_base != 0 && dwarf_hasattr(&die, DW_AT_ranges) != 0;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
        const u64 shift = is_list && base == 0 ? unit_base : 0;
        if (start < end) ranges.emplace_back(start + shift, end + shift);
    }
    return ranges;
}

/// Outermost first, without the unit. Entries don't lead to their parents, but lie in the order of the tree.
std::vector<Dwarf_Die> FunctionNamer::parents_of(Dwarf_Die& die) {
    std::vector<Dwarf_Die> parents;
    Dwarf_Die scope;
    if (dwarf_diecu(&die, &scope, nullptr, nullptr) == nullptr) return parents;
    for (;; parents.push_back(scope)) {
        auto [entry, is_new] = children_.try_emplace(scope.addr);
        std::vector<Dwarf_Die>& children = entry->second;
        Dwarf_Die child;
        for (int status = is_new ? dwarf_child(&scope, &child) : 1; status == 0;
             status = dwarf_siblingof(&child, &child))
            children.push_back(child);
        const auto after = std::partition_point(children.begin(), children.end(),
                                                [&die](const Dwarf_Die& each) { return each.addr <= die.addr; });
        if (after == children.begin() || std::prev(after)->addr == die.addr) return parents;
        scope = *std::prev(after);
    }
}

std::string FunctionNamer::qualified_name(Dwarf_Die die, int depth) {
    die = declaration_of(die);
    std::string name = text_of(die, {DW_AT_name});
    if (depth == most_references || !has_scopes(die)) return name;
    std::vector<Dwarf_Die> parents = parents_of(die);
    const bool is_call_operator = name.starts_with("operator()");
    for (auto parent = parents.rbegin(); parent != parents.rend(); ++parent) {
        const int tag = dwarf_tag(&*parent);
        if (tag == DW_TAG_lexical_block) continue;
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            return qualified_name(*parent, depth + 1) + "::" + name;
        Dwarf_Die type = declaration_of(*parent);
        std::string scope = text_of(type, {DW_AT_name});
        if (tag == DW_TAG_namespace && scope.empty()) scope = "(anonymous namespace)";
        if (scope.empty() || scope.starts_with("<lambda")) {
            // The number that a lambda has in linkers' names is not in DWARF.
            Dwarf_Die& placed = number_of(type, DW_AT_decl_line) != 0 ? type : die;
            const u64 line = number_of(placed, DW_AT_decl_line);
            const u64 column = number_of(placed, DW_AT_decl_column);
            scope = fmt::format("{{{}{}{}}}", is_call_operator && parent == parents.rbegin() ? "lambda" : "unnamed",
                                line != 0 ? fmt::format(" at {}", line) : "",
                                column != 0 ? fmt::format(":{}", column) : "");
        }
        name.insert(0, scope + "::");
    }
    return name;
}

std::string FunctionNamer::name_of(Dwarf_Die function) {
    std::string linkers = text_of(function, {DW_AT_linkage_name, DW_AT_MIPS_linkage_name});
    return linkers.empty() ? qualified_name(function, 0) : linkers;
}

}  // namespace kprof::binary
