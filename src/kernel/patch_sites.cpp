#include "kernel/patch_sites.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <array>

namespace kprof::kernel {
namespace {

/// Each entry starts with the address of its site.
struct SiteTable {
    std::string_view section;
    /// In a vmlinux some lie inside other sections, between __start and __stop with this after them.
    std::string_view bounds;
    std::string_view kind;
    /// 0 where it differs between kernels.
    size_t entry_size = 4;
    bool is_relative = true;
};

constexpr std::array<SiteTable, 10> site_tables{{
    {".altinstructions", "", "alternative", 0},
    {".parainstructions", "", "paravirtual call", 16, false},
    {"__jump_table", "___jump_table", "static key", 16},
    {".static_call_sites", "_static_call_sites", "static call", 8},
    {"__mcount_loc", "_mcount_loc", "tracing hook", 8, false},
    {"__patchable_function_entries", "", "tracing hook", 8, false},
    {".retpoline_sites", "", "retpoline"},
    {".return_sites", "", "return thunk"},
    {".smp_locks", "", "lock prefix"},
    {".ibt_endbr_seal", "", "branch target"},
}};

class SiteReader {
public:
    explicit SiteReader(const binary::ElfFile& file) : file_(file) {
        if (const binary::Section* table = file.symbol_table()) symbols_ = file.symbols(*table);
    }

    /// An alternative covers several instructions, and its entry ends with that size and the replacement's.
    void add(const SiteTable& table, std::map<LinkAddress, PatchSite>& sites) const {
        const auto [start, bytes] = content_of(table);
        const std::map<u64, LinkAddress> relocated = relocations_in(table);
        for (const size_t entry_size :
             table.entry_size != 0 ? std::vector{table.entry_size} : std::vector<size_t>{14, 13, 12}) {
            std::map<LinkAddress, PatchSite> found;
            bool fits = bytes.size() % entry_size == 0;
            for (size_t at = 0; fits && at < bytes.size(); at += entry_size) {
                ByteReader entry(Bytes(bytes).substr(at, entry_size), file_.byte_order());
                const LinkAddress site = file_.is_relocatable()
                                             ? (relocated.contains(at) ? relocated.at(at) : LinkAddress{no_site})
                                         : table.is_relative ? start + at + static_cast<u64>(entry.read<i32>())
                                                             : LinkAddress{entry.read<u64>()};
                fits = table.entry_size != 0 || file_.code_section_at(site) != nullptr;
                found[site] = {table.kind,
                               table.entry_size != 0 ? u64{1} : static_cast<u8>(bytes[at + entry_size - 2])};
            }
            if (fits) return sites.merge(found);
        }
    }

private:
    static constexpr u64 no_site = ~u64{0};

    [[nodiscard]] std::pair<LinkAddress, std::string> content_of(const SiteTable& table) const {
        if (const binary::Section* section = file_.section(table.section))
            return {section->address, std::string(file_.content(*section))};
        const auto address_of = [&](std::string_view prefix) {
            const std::string name = std::string(prefix).append(table.bounds);
            const auto symbol = std::find_if(symbols_.begin(), symbols_.end(),
                                             [&](const binary::Symbol& each) { return each.name == name; });
            return symbol != symbols_.end() ? symbol->address : LinkAddress();
        };
        const LinkAddress start =
            table.bounds.empty() || file_.is_relocatable() ? LinkAddress() : address_of("__start");
        return {start, start.value == 0 ? "" : file_.read(start, address_of("__stop") - start)};
    }

    /// A module's entries are blank. By their offsets, where they will point.
    [[nodiscard]] std::map<u64, LinkAddress> relocations_in(const SiteTable& table) const {
        std::map<u64, LinkAddress> targets;
        const binary::Section* section =
            file_.is_relocatable() ? file_.section(fmt::format(".rela{}", table.section)) : nullptr;
        if (section == nullptr) return targets;
        for (const binary::Relocation& relocation : file_.relocations(*section)) {
            if (relocation.symbol < symbols_.size() && symbols_[relocation.symbol].section != nullptr &&
                symbols_[relocation.symbol].section->is_code())
                targets[relocation.offset] = symbols_[relocation.symbol].address + static_cast<u64>(relocation.addend);
        }
        return targets;
    }

    const binary::ElfFile& file_;
    std::vector<binary::Symbol> symbols_;
};

}  // namespace

std::map<LinkAddress, PatchSite> patch_sites(const binary::ElfFile& file) {
    std::map<LinkAddress, PatchSite> sites;
    if (file.machine() != EM_X86_64 && file.machine() != EM_AARCH64) return sites;
    const SiteReader reader(file);
    for (const SiteTable& table : site_tables) reader.add(table, sites);
    return sites;
}

}  // namespace kprof::kernel
