#include "binary/builds.hpp"

#include <elf.h>
#include <zlib.h>

#include "base/text.hpp"
#include "binary/demangle.hpp"
#include "binary/go_symbols.hpp"

namespace kprof::binary {
namespace {

constexpr u64 page_size = 4096;

u32 checksum_of(const ElfFile& file, LinkAddress start, u64 size) {
    constexpr u64 most_pages = 32;
    uLong sum = 0;
    const u64 step = std::max(page_size, size / most_pages);
    for (u64 count = 0; count <= most_pages && count <= size / step; ++count) {
        const u64 done = count * step;
        if (done == size) break;
        const std::string piece = file.read_segment(start + done, std::min(page_size, size - done));
        sum = crc32_z(sum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
    }
    return static_cast<u32>(sum);
}

}  // namespace

bool same_build_id(std::string_view a, std::string_view b) {
    constexpr size_t longest = 40;
    if (a.size() > b.size()) std::swap(a, b);
    if (a.empty() || !b.starts_with(a)) return false;
    return a.size() == longest || b.find_first_not_of('0', a.size()) == std::string_view::npos;
}

CodePrint print_of(const ElfFile& file) {
    const Section* code = file.is_relocatable() ? nullptr : file.section(".text");
    if (code == nullptr) return {};
    // A whole segment may start with the file's headers, which stripping changes.
    const u64 headers = file.has_inferred_sections() && code->offset.value == 0 ? std::min(page_size, code->size) : 0;
    const LinkAddress start = code->address + headers;
    return {start.value, code->size - headers, checksum_of(file, start, code->size - headers)};
}

std::string contradict_code(const ElfFile& file, const CodePrint& print) {
    if (!print) return "";
    const u64 end = print.start + print.size;
    const auto ends_alike = [end](const Segment& each) { return each.address.value + each.memory_size == end; };
    const auto lies_alike = [&](const Section& each) {
        return each.address.value <= print.start && each.address.value + each.size == end;
    };
    const bool same_layout = file.has_inferred_sections() ||
                             std::any_of(file.sections().begin(), file.sections().end(), lies_alike) ||
                             std::any_of(file.segments().begin(), file.segments().end(), ends_alike);
    if (!same_layout) return "its code is laid out differently";
    return file.has_code() && checksum_of(file, {print.start}, print.size) != print.checksum ? "its code differs" : "";
}

std::string contradict_names(const ElfFile& file, const std::map<u64, std::string>& functions) {
    const Section* table = file.symbol_table();
    // Go's own table spells some names differently.
    if (table == nullptr || functions.empty() || is_go(file)) return "";
    // The name that a function has here; empty once one of its names has been found to agree.
    std::map<u64, std::string_view> found;
    for (const Symbol& symbol : file.symbols(*table)) {
        const auto recorded = symbol.section != nullptr && symbol.section->is_code()
                                  ? functions.find(symbol.address.value)
                                  : functions.end();
        if (recorded == functions.end()) continue;
        if (contains(recorded->second, symbol.name.substr(0, symbol.name.find('@'))) && !symbol.name.empty()) {
            found[recorded->first] = "";
        } else if (symbol.type == STT_FUNC && !contains(recorded->second, "@")) {
            found.try_emplace(recorded->first, symbol.name);
        }
    }
    for (const auto& [start, name] : found) {
        if (!name.empty())
            return fmt::format("it has {} where the recording has {}", demangle(std::string(name)),
                               demangle(functions.at(start)));
    }
    return "";
}

std::optional<LinkAddress> place_mapping(const ElfFile& file, FileOffset offset, u64 size, bool stand_in) {
    std::optional<LinkAddress> by_offset;
    std::vector<LinkAddress> by_size;
    for (const Segment& segment : file.segments()) {
        if (!segment.executable) continue;
        const u64 lead = segment.address.value % page_size;
        if ((lead + segment.memory_size + page_size - 1) / page_size * page_size == size)
            by_size.push_back(segment.address - lead);
        if (!by_offset && segment.offset < offset + size && offset < segment.offset + segment.file_size)
            by_offset = segment.address + (offset - segment.offset);
    }
    return stand_in && by_size.size() == 1 ? by_size.front() : by_offset;
}

}  // namespace kprof::binary
