#include "binary/debug_info.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>

#include <filesystem>

#include "base/text.hpp"
#include "binary/debug_sections.hpp"

namespace kprof::binary {
namespace {

using Handle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

Handle open_dwarf(const ElfFile& file) {
    prepare_debug_sections(file);
    Handle dwarf(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr), dwarf_end);
    if (!dwarf) fail("{}", dwarf_errmsg(-1));
    return dwarf;
}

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

/// Finds what covers an address. libdw's own look-ups need `.debug_aranges`, or walk a whole unit each time.
template <typename Value>
class RangeIndex {
public:
    void add(Dwarf_Die& die, const Value& value, bool zero_is_valid) {
        Dwarf_Addr base = 0;
        Dwarf_Addr start = 0;
        Dwarf_Addr end = 0;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
            // Linkers leave the code that they discard at 0.
            if (start < end && (start > 1 || zero_is_valid)) ranges_.try_emplace(start, end, value);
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
    /// These are read on first use.
    std::optional<std::vector<std::string>> files;
    std::optional<RangeIndex<Dwarf_Die>> functions;
};

}  // namespace

struct DebugInfo::State {
    std::shared_ptr<ElfFile> file;
    std::shared_ptr<ElfFile> shared_file;
    Handle shared{nullptr, dwarf_end};
    Handle dwarf{nullptr, dwarf_end};
    std::vector<Unit> units;
    RangeIndex<size_t> unit_ranges;
    std::map<std::string, std::string> checksums;
    bool lacks_split_units = false;

    /// Left to itself, libdw would take any file at that path.
    void attach_shared_file(Finder& finder) {
        const char* name = nullptr;
        const void* id = nullptr;
        const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf.get(), &name, &id);
        if (size <= 0) return;
        std::error_code ignored;
        const std::string path = std::filesystem::weakly_canonical(file->path(), ignored).parent_path() / name;
        const std::string short_name(base_name(path));
        shared_file = finder.find(
            {short_name, to_hex({static_cast<const char*>(id), static_cast<size_t>(size)}), "", {path}, {short_name}},
            Need::anything);
        if (!shared_file) fail("the right build of its dwz file {} was not found", path);
        shared = open_dwarf(*shared_file);
        dwarf_setalt(dwarf.get(), shared.get());
    }

    void index_units() {
        Dwarf_CU* cursor = nullptr;
        u8 type = 0;
        for (Dwarf_Die die; dwarf_get_units(dwarf.get(), cursor, &cursor, nullptr, &type, &die, nullptr) == 0;) {
            if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
            unit_ranges.add(die, units.size(), file->is_relocatable());
            units.push_back({die, type == DW_UT_skeleton});
            // A glance at each of a kernel's thousands of units would otherwise leave most of the file in memory.
            if (units.size() % 32 == 0) file->release_pages();
        }
    }

    const std::vector<std::string>& files_of(Unit& unit) {
        if (unit.files) return *unit.files;
        const std::string folder = text_of(unit.die, {DW_AT_comp_dir});
        const std::vector<std::string> sums = line_table_checksums(*file, number_of(unit.die, DW_AT_stmt_list));
        Dwarf_Files* table = nullptr;
        size_t count = 0;
        if (dwarf_getsrcfiles(&unit.die, &table, &count) != 0) count = 0;
        unit.files.emplace();
        for (size_t i = 0; i < count; ++i) {
            const char* name = dwarf_filesrc(table, i, nullptr, nullptr);
            const std::string_view given = name != nullptr ? name : "";
            const std::filesystem::path path =
                given.starts_with(folder + "/") ? given : std::filesystem::path(folder) / given;
            unit.files->push_back(path.lexically_normal());
            if (i < sums.size() && !sums[i].empty()) checksums[unit.files->back()] = sums[i];
        }
        return *unit.files;
    }

    /// libdw opens a .dwo file without looking, and would wait for ever on a FIFO.
    bool split_file_is_safe(Unit& unit) const {
        namespace fs = std::filesystem;
        const fs::path name = text_of(unit.die, {DW_AT_dwo_name, DW_AT_GNU_dwo_name});
        std::error_code ignored;
        const fs::path beside = fs::weakly_canonical(file->path(), ignored).parent_path();
        const auto is_safe = [&ignored](const fs::path& path) {
            return !fs::exists(path, ignored) || fs::is_regular_file(path, ignored);
        };
        return is_safe(beside / name) && is_safe(beside / text_of(unit.die, {DW_AT_comp_dir}) / name);
    }

    const RangeIndex<Dwarf_Die>& functions_of(Unit& unit) {
        if (unit.functions) return *unit.functions;
        RangeIndex<Dwarf_Die>& index = unit.functions.emplace();
        Dwarf_Die root = unit.die;
        if (unit.is_skeleton &&
            (!split_file_is_safe(unit) ||
             dwarf_cu_info(unit.die.cu, nullptr, nullptr, nullptr, &root, nullptr, nullptr, nullptr) != 0 ||
             root.addr == nullptr)) {
            lacks_split_units = true;
            return index;
        }
        // Functions can be nested in namespaces, types and other functions.
        for (std::vector<Dwarf_Die> parents{root}; !parents.empty();) {
            Dwarf_Die child;
            int status = dwarf_child(&parents.back(), &child);
            for (parents.pop_back(); status == 0; status = dwarf_siblingof(&child, &child)) {
                const int tag = dwarf_tag(&child);
                if (tag == DW_TAG_subprogram) index.add(child, child, file->is_relocatable());
                if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
                    tag == DW_TAG_class_type || tag == DW_TAG_lexical_block || tag == DW_TAG_module) {
                    parents.push_back(child);
                }
            }
        }
        return index;
    }

    /// Outermost first.
    std::vector<Dwarf_Die> inlined_calls(Unit& unit, u64 address) {
        std::vector<Dwarf_Die> calls;
        const Dwarf_Die* function = functions_of(unit).find(address);
        if (function == nullptr) return calls;
        Dwarf_Die scope = *function;
        Dwarf_Die child;
        for (int status = dwarf_child(&scope, &child); status == 0;) {
            const int tag = dwarf_tag(&child);
            const bool encloses =
                (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) && dwarf_haspc(&child, address) > 0;
            if (encloses && tag == DW_TAG_inlined_subroutine) calls.push_back(child);
            scope = child;
            status = encloses ? dwarf_child(&scope, &child) : dwarf_siblingof(&scope, &child);
        }
        return calls;
    }
};

DebugInfo::DebugInfo(std::shared_ptr<ElfFile> file, Finder& finder) : state_(std::make_unique<State>()) {
    state_->file = std::move(file);
    state_->dwarf = open_dwarf(*state_->file);
    state_->attach_shared_file(finder);
    state_->index_units();
}

DebugInfo::~DebugInfo() = default;

std::vector<SourcePlace> DebugInfo::at(LinkAddress address, bool inlines) {
    const size_t* index = state_->unit_ranges.find(address.value);
    if (index == nullptr) return {};
    Unit& unit = state_->units[*index];
    Dwarf_Line* row = dwarf_getsrc_die(&unit.die, address.value);
    Dwarf_Files* table = nullptr;
    size_t file = 0;
    int line = 0;
    if (row == nullptr || dwarf_line_file(row, &table, &file) != 0 || dwarf_lineno(row, &line) != 0) return {};
    const std::vector<std::string>& files = state_->files_of(unit);
    const auto name_of = [&files](u64 number) { return number < files.size() ? files[number] : ""; };

    std::vector<SourcePlace> places{{name_of(file), static_cast<u32>(line), ""}};
    std::vector<Dwarf_Die> calls = inlines ? state_->inlined_calls(unit, address.value) : std::vector<Dwarf_Die>();
    for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
        places.back().function = text_of(*call, {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name});
        places.push_back(
            {name_of(number_of(*call, DW_AT_call_file)), static_cast<u32>(number_of(*call, DW_AT_call_line)), ""});
    }
    return places;
}

std::string DebugInfo::checksum_of(const std::string& file) const {
    const auto found = state_->checksums.find(file);
    return found == state_->checksums.end() ? "" : found->second;
}

bool DebugInfo::lacks_split_units() const { return state_->lacks_split_units; }

}  // namespace kprof::binary
