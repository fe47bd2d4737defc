#include "binary/binary.hpp"

#include "base/compression.hpp"
#include "binary/go_symbols.hpp"

namespace kprof::binary {
namespace {

bool has_symtab(const std::shared_ptr<ElfFile>& file) { return file && file->has_symbol_table(); }

std::shared_ptr<ElfFile> unpack_mini_debug_info(const ElfFile& file) {
    const Section* section = file.section(".gnu_debugdata");
    if (section == nullptr) return nullptr;
    try {
        return ElfFile::from_bytes(decompress(file.content(*section), Compression::xz), file.path());
    } catch (const Error&) {
        return nullptr;
    }
}

}  // namespace

Binary::Binary(std::shared_ptr<ElfFile> code, std::shared_ptr<ElfFile> debug, SymbolTable::Rules rules)
    : code_(std::move(code)), debug_(std::move(debug)), rules_(rules) {}

bool Binary::has_full_symbols() const {
    return has_symtab(code_) || has_symtab(debug_) || file().section(".gnu_debugdata") != nullptr ||
           file().section(".gopclntab") != nullptr;
}

const SymbolTable& Binary::symbols() {
    if (symbols_) return *symbols_;
    std::vector<SymbolTable::Candidate> candidates;
    const ElfFile& source = has_symtab(debug_) ? *debug_ : file();
    SymbolTable::gather(source, candidates);
    if (!source.has_symbol_table()) {
        mini_debug_ = unpack_mini_debug_info(source);
        if (mini_debug_) SymbolTable::gather(*mini_debug_, candidates);
        gather_go_symbols(source, candidates);
    }
    // Overwritten since it was verified, so what was just read belongs to another build.
    if (source.changed()) candidates.clear();
    return symbols_.emplace(std::move(candidates), rules_);
}

const UnwindEntries& Binary::unwind_entries() {
    return unwind_entries_ ? *unwind_entries_ : unwind_entries_.emplace(file());
}

const LinkageTable& Binary::linkage() { return linkage_ ? *linkage_ : linkage_.emplace(file(), symbols()); }

std::optional<Extent> Binary::function_at(LinkAddress address) {
    const Extent* symbol = symbols().find(address.value);
    if (rules_ == SymbolTable::Rules::kernel) return symbol != nullptr ? std::optional(*symbol) : std::nullopt;
    if (symbol != nullptr && !symbol->guessed) return *symbol;

    const Section* section = file().code_section_at(address);
    if (section != nullptr && LinkageTable::is_stub_section(*section) && !file().changed()) {
        if (const Extent* stub = linkage().stub_at(address)) return *stub;
        symbol = nullptr;
    }
    const UnwindEntry* preceding = unwind_entries().preceding(address);
    const UnwindEntry* entry = unwind_entries().find(address);
    if (symbol != nullptr) {
        // A symbol without a size stops where another function starts, and among exported symbols alone there is no
        // telling what lies between two of them.
        const bool starts_entry = entry != nullptr && entry->start.value == symbol->start;
        const bool uninterrupted = preceding == nullptr || preceding->start.value <= symbol->start;
        if (starts_entry || (uninterrupted && has_full_symbols())) return *symbol;
    }
    if (entry != nullptr) return Extent{"", entry->start.value, entry->size, false};
    return std::nullopt;
}

}  // namespace kprof::binary
