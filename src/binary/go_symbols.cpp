#include "binary/go_symbols.hpp"

#include <elf.h>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace kprof::binary {
namespace {

constexpr u32 go_1_2 = 0xfffffffb;
constexpr u32 go_1_16 = 0xfffffffa;
constexpr u32 go_1_18 = 0xfffffff0;
constexpr u32 go_1_20 = 0xfffffff1;

Bytes from(Bytes table, u64 offset) {
    ByteReader in(table);
    in.skip(offset);
    return in.rest();
}

/// What the loader will write to a word, where the linker left that to a relocation.
u64 relocated_word(const ElfFile& file, LinkAddress place) {
    for (const Section& section : file.sections()) {
        for (const Relocation& relocation : file.relocations(section)) {
            if (relocation.offset == place.value && relocation.symbol == 0) return static_cast<u64>(relocation.addend);
        }
    }
    return 0;
}

std::vector<SymbolTable::Candidate> parse(const ElfFile& file, Bytes table, LinkAddress address) {
    ByteReader header(table, file.byte_order());
    const u32 version = header.read<u32>();
    const bool relative = version == go_1_18 || version == go_1_20;
    if (!relative && version != go_1_16 && version != go_1_2) return {};
    header.skip(4);
    const size_t word = file.word_size();
    const u64 count = header.word(word);
    u64 text = 0;
    Bytes names = table;
    Bytes functions = table;
    Bytes index = header.rest();
    if (version != go_1_2) {
        header.skip(word);
        if (relative) text = header.word(word);
        names = from(table, header.word(word));
        header.skip(3 * word);
        index = functions = from(table, header.word(word));
    }
    if (relative && text == 0) text = relocated_word(file, address + 8 + 2 * word);
    if (relative && text == 0) {
        // Go's code starts .text only where Go's own linker made the file.
        const Section* code = file.section(".text");
        if (code == nullptr || file.section(".eh_frame") != nullptr) return {};
        text = code->address.value;
    }

    const size_t field = relative ? 4 : word;
    std::vector<SymbolTable::Candidate> found;
    ByteReader entries(index, file.byte_order());
    u64 start = text + entries.word(field);
    for (u64 i = 0; i < count; ++i) {
        ByteReader function(from(functions, entries.word(field)), file.byte_order());
        const u64 end = text + entries.word(field);
        function.skip(field);
        const std::string_view name = ByteReader(from(names, function.read<u32>())).c_string();
        // Bytes that only look like the table's header lead to no such order.
        if (end < start || file.code_section_at({start}) == nullptr) return {};
        if (end > start) found.push_back({name, start, end - start, end, STB_GLOBAL});
        start = end;
    }
    return found;
}

/// Of a table somewhere in `data`, which starts at `address`.
std::vector<SymbolTable::Candidate> search(const ElfFile& file, Bytes data, LinkAddress address) {
    constexpr size_t most_tries = 64;
    // What the magic numbers of all versions share, and the padding after them.
    const bool little = file.byte_order() == std::endian::little;
    const Bytes mark = little ? Bytes("\xff\xff\xff\0\0", 5) : Bytes("\xff\xff\xff", 3);
    size_t tries = 0;
    for (size_t at = data.find(mark, little ? 1 : 0); at != Bytes::npos && tries < most_tries;
         at = data.find(mark, at + 1)) {
        const size_t start = at - (little ? 1 : 0);
        const Bytes table = data.substr(start);
        if (table.size() < 8 || static_cast<u8>(table[7]) != file.word_size() || table[6] == 0 ||
            static_cast<u8>(table[6]) > 4)
            continue;
        ++tries;
        try {
            auto found = parse(file, table, address + start);
            if (!found.empty()) return found;
        } catch (const Error&) {
            continue;
        }
    }
    return {};
}

}  // namespace

bool is_go(const ElfFile& file) {
    // Without sections, Go's note is near the start.
    if (file.has_inferred_sections()) return contains(file.read_raw({0}, 8192), Bytes("\4\0\0\0Go\0\0", 8));
    return std::any_of(file.sections().begin(), file.sections().end(), [](const Section& section) {
        return section.name.ends_with(".gopclntab") || section.name == ".go.buildinfo" ||
               section.name == ".note.go.buildid";
    });
}

std::vector<SymbolTable::Candidate> gather_go_symbols(const ElfFile& file, std::string& storage) {
    for (const char* name : {".gopclntab", ".data.rel.ro.gopclntab"}) {
        if (const Section* section = file.section(name)) return search(file, file.content(*section), section->address);
    }
    // Other linkers merge the table into their own data.
    for (const Segment& segment : file.segments()) {
        storage = file.read_segment(segment.address, std::min(segment.file_size, limits::inflated_bytes));
        auto found = search(file, storage, segment.address);
        if (!found.empty()) return found;
    }
    storage = {};
    return {};
}

}  // namespace kprof::binary
