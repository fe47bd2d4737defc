#include "binary/debug_info.hpp"

#include <dwarf.h>

#include "binary/companion_files.hpp"
#include "binary/die.hpp"
#include "binary/line_table.hpp"

namespace kprof::binary {
namespace {

/// Finds what covers an address. libdw's own look-ups need `.debug_aranges`, or walk a whole unit each time.
template <typename Value>
class RangeIndex {
public:
    void add(const std::vector<std::pair<u64, u64>>& ranges, const Value& value, const ElfFile& file) {
        for (const auto& [start, end] : ranges) {
            if (is_live_code(file, start)) ranges_.try_emplace(start, end, value);
        }
    }
    [[nodiscard]] const Value* find(u64 address) const {
        auto after = ranges_.upper_bound(address);
        for (int tries = 0; tries < 8 && after != ranges_.begin(); ++tries) {
            if (address < (--after)->second.first) return &after->second.second;
        }
        return nullptr;
    }

private:
    std::map<u64, std::pair<u64, Value>> ranges_;
};

struct Unit {
    Dwarf_Die die{};
    bool is_skeleton = false;
    /// What the lists of ranges in its split part count from.
    u64 split_base = 0;
    /// These are read on first use.
    std::optional<RangeIndex<Dwarf_Die>> functions;
    const LineTable* lines = nullptr;
};

bool may_hold_functions(int tag) {
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
           tag == DW_TAG_class_type || tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_module;
}

}  // namespace

struct DebugInfo::State {
    State(std::shared_ptr<ElfFile> file, const std::string& program, Finder& finder)
        : dwarf(std::move(file)), split_units(dwarf, program, finder) {
        shared = attach_shared_file(dwarf, finder);
    }

    /// It goes after the DWARF that refers to it.
    std::unique_ptr<DwarfFile> shared;
    DwarfFile dwarf;
    SplitUnits split_units;
    std::vector<Unit> units;
    RangeIndex<size_t> unit_ranges;
    std::map<Dwarf_CU*, LineTable> line_tables;
    /// The skeleton of each split unit, which has its files.
    std::map<Dwarf_CU*, Dwarf_Die> skeletons;
    /// By the entry that all the copies of a function refer to.
    std::map<const void*, std::pair<Dwarf_Die, Declaration>> declarations;
    FunctionNamer namer;
    std::map<std::string, std::string> checksums;
    bool lacks_split_units = false;

    void index_units() {
        Dwarf_CU* cursor = nullptr;
        u8 type = 0;
        for (Dwarf_Die die; dwarf_get_units(dwarf.handle(), cursor, &cursor, nullptr, &type, &die, nullptr) == 0;) {
            if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
            unit_ranges.add(ranges_of(die), units.size(), dwarf.file());
            units.push_back({die, type == DW_UT_skeleton});
            // A glance at each of a kernel's thousands of units would otherwise leave most of the file in memory.
            if (units.size() % 32 == 0) dwarf.file().release_pages();
        }
    }

    const LineTable& lines_of(Dwarf_CU* unit) {
        if (const auto split = skeletons.find(unit); split != skeletons.end()) unit = split->second.cu;
        if (const auto known = line_tables.find(unit); known != line_tables.end()) return known->second;
        Dwarf_Die die{};
        dwarf_cu_die(unit, &die, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
        const DwarfFile& owner = shared && dwarf_cu_getdwarf(unit) == shared->handle() ? *shared : dwarf;
        const u64 offset = dwarf_hasattr(&die, DW_AT_stmt_list) != 0 ? number_of(die, DW_AT_stmt_list) : ~u64{0};
        return line_tables.try_emplace(unit, owner, offset, text_of(die, {DW_AT_comp_dir})).first->second;
    }

    const std::string& path_of(const LineTable& lines, u64 number) {
        const LineTable::File& file = lines.file(number);
        if (!file.checksum.empty()) checksums.try_emplace(file.path, file.checksum);
        return file.path;
    }

    std::pair<std::string, u32> place_of(Dwarf_Die& function) {
        Dwarf_Attribute file;
        Dwarf_Word number = 0;
        int line = 0;
        if (dwarf_formudata(dwarf_attr_integrate(&function, DW_AT_decl_file, &file), &number) != 0 ||
            dwarf_decl_line(&function, &line) != 0)
            return {};
        return {lines_of(file.cu).file(number).path, line};
    }

    const Declaration& declaration_of(Dwarf_Die copy) {
        Dwarf_Attribute link;
        Dwarf_Die origin = copy;
        if (dwarf_formref_die(dwarf_attr(&copy, DW_AT_abstract_origin, &link), &origin) == nullptr) origin = copy;
        const auto [entry, is_new] = declarations.try_emplace(origin.addr);
        if (is_new) {
            auto [file, line] = place_of(origin);
            entry->second = {origin, {namer.name_of(origin), std::move(file), line}};
        }
        return entry->second.second;
    }

    const RangeIndex<Dwarf_Die>& functions_of(Unit& unit) {
        if (unit.functions) return *unit.functions;
        RangeIndex<Dwarf_Die>& index = unit.functions.emplace();
        const std::optional<Dwarf_Die> root = unit.is_skeleton ? split_units.open(unit.die) : unit.die;
        lacks_split_units |= !root;
        if (!root) return index;
        if (unit.is_skeleton) {
            skeletons[root->cu] = unit.die;
            dwarf_lowpc(&unit.die, &unit.split_base);
        }
        // Functions can be nested in namespaces, types and other functions.
        for (std::vector<Dwarf_Die> parents{*root}; !parents.empty();) {
            Dwarf_Die child;
            int status = dwarf_child(&parents.back(), &child);
            for (parents.pop_back(); status == 0; status = dwarf_siblingof(&child, &child)) {
                const int tag = dwarf_tag(&child);
                if (tag == DW_TAG_subprogram) index.add(ranges_of(child, unit.split_base), child, dwarf.file());
                if (may_hold_functions(tag)) parents.push_back(child);
            }
        }
        return index;
    }

    /// The function that holds the address, and then the inlined calls, outermost first.
    std::vector<Dwarf_Die> scopes_at(Unit& unit, u64 address) {
        const Dwarf_Die* function = functions_of(unit).find(address);
        if (function == nullptr) return {};
        std::vector<Dwarf_Die> scopes{*function};
        const auto holds = [&](Dwarf_Die& die) {
            const auto ranges = ranges_of(die, unit.split_base);
            return std::any_of(ranges.begin(), ranges.end(), [address](const auto& range) {
                return range.first <= address && address < range.second;
            });
        };
        // A block's own ranges aren't to be relied on: gcc may give it none, or fewer than the calls inside it have.
        for (std::vector<Dwarf_Die> blocks{*function}; !blocks.empty();) {
            Dwarf_Die child;
            int status = dwarf_child(&blocks.back(), &child);
            for (blocks.pop_back(); status == 0; status = dwarf_siblingof(&child, &child)) {
                const int tag = dwarf_tag(&child);
                if (tag == DW_TAG_lexical_block) blocks.push_back(child);
                if (tag != DW_TAG_inlined_subroutine || !holds(child)) continue;
                scopes.push_back(child);
                blocks = {child};
                break;
            }
        }
        return scopes;
    }
};

DebugInfo::DebugInfo(std::shared_ptr<ElfFile> file, const std::string& program, Finder& finder)
    : state_(std::make_unique<State>(std::move(file), program, finder)) {
    state_->index_units();
}

DebugInfo::~DebugInfo() = default;

std::vector<SourcePlace> DebugInfo::at(LinkAddress address, bool inlines) {
    const size_t* index = state_->unit_ranges.find(address.value);
    if (index == nullptr) return {};
    Unit& unit = state_->units[*index];
    if (unit.lines == nullptr) unit.lines = &state_->lines_of(unit.die.cu);
    const LineTable::Row* row = unit.lines->find(address.value);
    std::vector<Dwarf_Die> scopes = inlines ? state_->scopes_at(unit, address.value) : std::vector<Dwarf_Die>();
    // gcc may leave the start of a function's cold part without a line, and still say what was inlined there.
    if (row == nullptr && scopes.size() < 2) return {};

    std::vector<SourcePlace> places{row != nullptr ? SourcePlace{state_->path_of(*unit.lines, row->file), row->line}
                                                   : SourcePlace()};
    for (; !scopes.empty(); scopes.pop_back()) {
        Dwarf_Die& scope = scopes.back();
        places.back().declaration = &state_->declaration_of(scope);
        if (scopes.size() == 1) break;
        places.back().function = places.back().declaration->name;
        places.push_back({state_->path_of(*unit.lines, number_of(scope, DW_AT_call_file)),
                          static_cast<u32>(number_of(scope, DW_AT_call_line))});
    }
    return places;
}

SourceFacts DebugInfo::facts_of(const std::string& file) {
    SourceFacts facts{.checksum = state_->checksums[file]};
    for (auto& [key, known] : state_->declarations) {
        auto& [die, declaration] = known;
        Dwarf_Attribute attribute;
        // What the compiler made up, such as a default constructor, stands on no line.
        if (declaration.file != file || declaration.line == 0 ||
            dwarf_attr_integrate(&die, DW_AT_artificial, &attribute) != nullptr)
            continue;
        // DWARF's names have template arguments and, in Go, packages. Closures are called operator(), {closure#0} or
        // func1.
        std::string name(text_of(die, {DW_AT_name}));
        name = name.substr(0, name.find_first_of("<[{"));
        name = name.substr(name.rfind('.') + 1);
        if (!name.empty() && !name.starts_with("operator") && !name.starts_with("func"))
            facts.functions[declaration.line] = name;
    }
    return facts;
}

bool DebugInfo::lacks_split_units() const { return state_->lacks_split_units; }

}  // namespace kprof::binary
