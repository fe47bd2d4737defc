#include "fuzz/side_inputs.hpp"

#include <sys/mman.h>
#include <zlib.h>

#include "binary/archive.hpp"
#include "binary/binary.hpp"
#include "binary/debug_info.hpp"
#include "binary/demangle.hpp"
#include "binary/disassembler.hpp"
#include "events/tracepoint_fields.hpp"
#include "gate/config.hpp"
#include "kernel/symbol_cache.hpp"
#include "python/line_tables.hpp"
#include "python/messages.hpp"
#include "python/scopes.hpp"

namespace kprof::fuzz {
namespace {

Descriptor file_with(Bytes bytes) {
    Descriptor file(memfd_create("input", MFD_CLOEXEC));
    write_all(file, bytes, "input");
    return file;
}

/// The first few in each section of code.
std::vector<LinkAddress> places_in(const binary::ElfFile& file) {
    std::vector<LinkAddress> places;
    for (const binary::Section& section : file.sections()) {
        for (u64 offset = 0; section.is_code() && offset < std::min<u64>(section.size, 96); offset += 13)
            places.push_back(section.address + offset);
    }
    places.resize(std::min<size_t>(places.size(), 32));
    return places;
}

}  // namespace

void read_symbol_cache(Bytes bytes) {
    constexpr Bytes head = "ffffffff9a000000 T _stext\n";
    // With its seal, which gets behind the checksum.
    const std::string sealed = fmt::format("{}kprof symbols 1 {:08x}\n", bytes,
                                           crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
    static_cast<void>(kernel::SymbolCache::decode(std::string(bytes), bytes));
    const auto found = kernel::SymbolCache::decode(sealed, head);
    if (!found) fail("it is no cache of this kernel");
    for (u64 offset = 0; offset < 0x4000; offset = 2 * offset + 7) {
        static_cast<void>(found->symbols.find(found->symbols.base() + offset));
        static_cast<void>(found->symbols.symbol_at(found->symbols.base() + offset));
    }
    static_cast<void>(kernel::SymbolCache::encode(found->symbols));
}

void read_python(Bytes bytes) {
    const python::Scopes scopes(bytes);
    for (u32 line = 0; line < 8; ++line) static_cast<void>(scopes.qualify("f", line));
    for (u8 minor = 8; minor <= 14; ++minor) {
        for (const i32 instruction : {-1, 0, 10, 300, INT32_MAX})
            static_cast<void>(python::line_of(bytes, minor % 2 == 0, minor, instruction, instruction));
    }
    if (bytes.size() % 2 == 0) return python::Walk().read(bytes);
    static_cast<void>(python::CodeDescription::parse(bytes));
}

void read_elf(Bytes bytes) {
    static_cast<void>(binary::Archive(file_with(bytes), "input").member_with_code_at({4096}));
    const auto file = binary::ElfFile::from_bytes(std::string(bytes), "input");
    if (!file) fail("it is no ELF file");
    binary::Binary program(file, nullptr);
    const std::vector<LinkAddress> places = places_in(*file);
    for (const LinkAddress place : places) {
        static_cast<void>(program.function_at(place));
        static_cast<void>(binary::disassemble(*file, file->read(place, 16), place, place));
    }
    if (!file->has_dwarf()) return;
    binary::Finder finder({.debug_root = "/nonexistent"});
    binary::DebugInfo dwarf(file, "input", finder);
    for (const LinkAddress place : places) {
        for (const binary::SourcePlace& source : dwarf.at(place, true)) static_cast<void>(dwarf.facts_of(source.file));
    }
}

void read_linkers_name(Bytes bytes) {
    const std::string name(bytes);
    static_cast<void>(binary::shorten(name));
    static_cast<void>(binary::without_clone_suffix(name));
    static_cast<void>(binary::spellings(name));
}

void read_gate_config(Bytes bytes) {
    const auto keys_for = [](trial::Settings& /*settings*/) {
        const auto ignore = [](const std::string& /*value*/) {};
        return std::vector<gate::Key>{
            {"together", true, ignore}, {"threshold", false, ignore}, {"ignore", false, ignore}};
    };
    static_cast<void>(gate::read_config(file_with(bytes).path(), {}, keys_for));
}

void read_tracepoint(Bytes bytes) {
    ByteReader in(bytes);
    const events::TracepointField field{"field", in.read<u8>(), 1U << in.read<u8>() % 4,
                                        static_cast<events::TracepointField::Type>(in.read<u8>() % 6)};
    static_cast<void>(events::field_as_text(field, in.rest(), [](RuntimeAddress) { return "name"; }));
}

}  // namespace kprof::fuzz
