#include "binary/go_symbols.hpp"

#include <elf.h>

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

std::vector<SymbolTable::Candidate> parse(const ElfFile& file, Bytes table) {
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
    if (relative && text == 0) {
        // Left for the loader to fill in. Go's code starts .text only where Go's own linker made the file.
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
        if (end > start) found.push_back({name, start, end - start, end, STB_GLOBAL});
        start = end;
    }
    return found;
}

}  // namespace

void gather_go_symbols(const ElfFile& file, std::vector<SymbolTable::Candidate>& candidates) {
    const Section* section = file.section(".gopclntab");
    if (section == nullptr) section = file.section(".data.rel.ro.gopclntab");
    if (section == nullptr) return;
    try {
        const auto found = parse(file, file.content(*section));
        candidates.insert(candidates.end(), found.begin(), found.end());
    } catch (const Error&) {
        return;
    }
}

}  // namespace kprof::binary
