#include "binary/companion_files.hpp"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "binary/die.hpp"

namespace kprof::binary {
namespace {

std::string beside(const std::string& file, const std::string& name) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(file, ignored).parent_path() / name;
}

/// DWARF 5's link to a shared file, which that file has too: a path and a checksum.
std::pair<std::string, Bytes> supplement_of(const ElfFile& file) {
    ByteReader in(debug_section(file, ".debug_sup"));
    if (in.empty()) return {};
    in.skip(3);
    return {std::string(in.c_string()), in.sized()};
}

std::shared_ptr<ElfFile> find_supplement(const std::string& path, Bytes checksum, Finder& finder) {
    std::vector<std::string> places = finder.in_search_folders({std::string(base_name(path))});
    places.push_back(finder.options().symfs + path);
    places.push_back(path);
    for (const std::string& place : places) {
        auto file = ElfFile::open(place);
        if (file && supplement_of(*file) == std::pair(std::string(), checksum)) return file;
    }
    return nullptr;
}

/// A package's index is a hash table of ids, and for each unit a row of offsets and a row of sizes.
std::map<u64, DwarfFile::Sections> read_index(const ElfFile& file) {
    ByteReader in(debug_section(file, ".debug_cu_index"), file.byte_order());
    const bool is_version_5 = ByteReader(in).read<u16>() == 5;
    in.skip(4);
    const u64 columns = in.read<u32>();
    const u64 units = in.read<u32>();
    const u64 slots = in.read<u32>();
    ByteReader ids(in.take(slots, 8), file.byte_order());
    ByteReader rows(in.take(slots, 4), file.byte_order());
    const Bytes kinds = in.take(columns, 4);
    const Bytes offsets = in.take(units, kinds.size());
    const Bytes sizes = in.take(units, kinds.size());
    const auto cell = [&](Bytes table, u64 index) {
        return ByteReader(table.substr(index * 4), file.byte_order()).read<u32>();
    };
    const std::map<u32, std::string> names{{1, ".debug_info.dwo"},
                                           {3, ".debug_abbrev.dwo"},
                                           {6, ".debug_str_offsets.dwo"},
                                           {is_version_5 ? 8 : 0, ".debug_rnglists.dwo"}};
    std::map<u64, DwarfFile::Sections> parts;
    while (!ids.empty()) {
        const u64 id = ids.read<u64>();
        const u64 row = rows.read<u32>();
        for (u64 column = 0; row != 0 && row <= units && column < std::min<u64>(columns, 16); ++column) {
            const auto name = names.find(cell(kinds, column));
            if (name == names.end()) continue;
            ByteReader section(debug_section(file, name->second));
            section.skip(cell(offsets, (row - 1) * columns + column));
            parts[id][name->second] = section.take(cell(sizes, (row - 1) * columns + column));
        }
    }
    return parts;
}

}  // namespace

std::unique_ptr<DwarfFile> attach_shared_file(const DwarfFile& dwarf, Finder& finder) {
    const auto [supplement, checksum] = supplement_of(dwarf.file());
    const char* name = supplement.c_str();
    const void* id = nullptr;
    const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf.handle(), &name, &id);
    if (size <= 0 && supplement.empty()) return nullptr;
    const std::string path = beside(dwarf.file().path(), name);
    const std::string short_name(base_name(path));
    const auto file = size <= 0 ? find_supplement(path, checksum, finder)
                                : finder.find({short_name,
                                               to_hex({static_cast<const char*>(id), static_cast<size_t>(size)}),
                                               "",
                                               {path},
                                               {short_name}},
                                              Need::anything);
    if (!file) fail("the right build of its dwz file {} was not found", path);
    auto shared = std::make_unique<DwarfFile>(file);
    dwarf_setalt(dwarf.handle(), shared->handle());
    return shared;
}

std::vector<std::shared_ptr<ElfFile>> SplitUnits::files_at(std::vector<std::string> paths) {
    const std::string& root = finder_.options().symfs;
    if (!root.empty()) paths.push_back(root + "/" + paths.front());
    for (std::string& path : finder_.in_search_folders({std::string(base_name(paths.front()))}))
        paths.push_back(std::move(path));
    std::vector<std::shared_ptr<ElfFile>> files;
    for (const std::string& path : std::set(paths.begin(), paths.end())) {
        if (auto file = ElfFile::open(path)) files.push_back(std::move(file));
    }
    return files;
}

void SplitUnits::open_packages() {
    packages_.emplace();
    const std::filesystem::path own = skeletons_.file().path();
    for (const auto& file :
         files_at({program_ + ".dwp", own.string() + ".dwp", std::filesystem::path(own).replace_extension(".dwp"),
                   finder_.options().debug_root + program_ + ".dwp"})) {
        try {
            packages_->push_back({file, read_index(*file)});
        } catch (const Error&) {
            continue;
        }
    }
}

std::optional<Dwarf_Die> SplitUnits::try_unit(const std::shared_ptr<ElfFile>& file, DwarfFile::Sections sections,
                                              Dwarf_Die& skeleton, u64 id) {
    // The unit counts from its skeleton's place in these two, which stay in the program.
    const auto from = [&](const char* name, u64 offset) {
        const Bytes all = skeletons_.section(name);
        return all.substr(std::min<u64>(offset, all.size()));
    };
    sections[".debug_addr.dwo"] =
        from(".debug_addr", number_of(skeleton, DW_AT_addr_base) + number_of(skeleton, DW_AT_GNU_addr_base));
    sections[".debug_ranges.dwo"] = from(".debug_ranges", number_of(skeleton, DW_AT_GNU_ranges_base));
    try {
        for (const char* name :
             {".debug_abbrev.dwo", ".debug_str.dwo", ".debug_str_offsets.dwo", ".debug_rnglists.dwo"})
            sections.try_emplace(name, debug_section(*file, name));
        auto dwarf = std::make_unique<DwarfFile>(file, std::move(sections));
        Dwarf_CU* cursor = nullptr;
        u8 type = 0;
        for (Dwarf_Die unit; dwarf_get_units(dwarf->handle(), cursor, &cursor, nullptr, &type, &unit, nullptr) == 0;) {
            u64 own_id = 0;
            if (type != DW_UT_split_compile ||
                dwarf_cu_info(cursor, nullptr, nullptr, nullptr, nullptr, &own_id, nullptr, nullptr) != 0 ||
                own_id != id)
                continue;
            opened_.push_back(std::move(dwarf));
            return unit;
        }
    } catch (const Error&) {
        return std::nullopt;
    }
    return std::nullopt;
}

std::optional<Dwarf_Die> SplitUnits::open(Dwarf_Die& skeleton) {
    u64 id = 0;
    if (dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr) != 0) return std::nullopt;
    if (!packages_) open_packages();
    for (const Package& package : *packages_) {
        const auto parts = package.units.find(id);
        if (parts != package.units.end()) return try_unit(package.file, parts->second, skeleton, id);
    }
    const std::string name = text_of(skeleton, {DW_AT_dwo_name, DW_AT_GNU_dwo_name});
    const std::string path = std::filesystem::path(text_of(skeleton, {DW_AT_comp_dir})) / name;
    for (const auto& file : files_at(
             {path, beside(program_, path), beside(program_, name), beside(program_, std::string(base_name(name)))})) {
        // Units of types have sections of the same name.
        for (const Section& section : file->sections()) {
            if (!section.name.ends_with("debug_info.dwo")) continue;
            if (auto unit = try_unit(file, {{".debug_info.dwo", file->content(section)}}, skeleton, id)) return unit;
        }
    }
    return std::nullopt;
}

}  // namespace kprof::binary
