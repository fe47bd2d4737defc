#include "binary/binary.hpp"

#include <elf.h>

#include "base/compression.hpp"
#include "base/hash_map.hpp"
#include "base/text.hpp"
#include "binary/aliases.hpp"
#include "binary/go_symbols.hpp"

namespace kprof::binary {
namespace {

using Candidates = std::vector<SymbolTable::Candidate>;

/// A lesser table fills the gaps of a better one, and has no say where both have a symbol.
void fill_gaps(Candidates& known, Candidates more) {
    if (known.empty()) return known.swap(more);
    WordMap<bool> unknown;
    for (const SymbolTable::Candidate& symbol : more) unknown[symbol.start] = true;
    for (size_t i = 0; i < known.size() && !unknown.empty(); ++i) unknown.erase(known[i].start);
    for (const SymbolTable::Candidate& symbol : more) {
        if (unknown.count(symbol.start) != 0) known.push_back(symbol);
    }
}

bool is_c_library(std::string_view name) {
    constexpr std::array<std::string_view, 9> starts{"libc.so",  "libc-2",  "libm.so", "libm-2", "libpthread",
                                                     "ld-linux", "ld-musl", "ld-2",    "[vdso]"};
    return std::any_of(starts.begin(), starts.end(),
                       [name](std::string_view start) { return name.starts_with(start); });
}

std::shared_ptr<ElfFile> unpack_mini_debug_info(const ElfFile& file) {
    const Section* section = file.section(".gnu_debugdata");
    if (section == nullptr) return nullptr;
    try {
        return ElfFile::from_bytes(decompress(file.content(*section), Trailer::ignore), file.path());
    } catch (const Error&) {
        return nullptr;
    }
}

}  // namespace

Binary::Binary(std::shared_ptr<ElfFile> code, std::shared_ptr<ElfFile> debug, SymbolTable::Rules rules)
    : code_(std::move(code)),
      debug_(std::move(debug)),
      rules_(rules),
      is_go_((code_ || debug_) && binary::is_go(file())) {}

bool Binary::has_full_symbols() const {
    // Start-up code brings local functions into every program but those that are all assembly.
    const auto is_whole = [this](const std::shared_ptr<ElfFile>& each) {
        return each && each->has_symbol_table() &&
               (each->names_local_functions() || file().section(".eh_frame") == nullptr);
    };
    if (!has_full_symbols_)
        has_full_symbols_ =
            is_whole(debug_) || is_whole(code_) || file().section(".gnu_debugdata") != nullptr || is_go_;
    return *has_full_symbols_;
}

const SymbolTable& Binary::symbols() {
    if (symbols_) return *symbols_;
    Candidates candidates;
    if (debug_ && debug_ != code_) candidates = SymbolTable::gather(*debug_, SHT_SYMTAB);
    if (code_ && (candidates.empty() || rules_ == SymbolTable::Rules::user))
        fill_gaps(candidates, SymbolTable::gather(*code_, SHT_SYMTAB));
    const bool stripped = !(debug_ && debug_->names_local_functions()) && !file().names_local_functions();
    if (stripped && rules_ == SymbolTable::Rules::user) {
        fill_gaps(candidates, SymbolTable::gather(file(), SHT_DYNSYM));
        mini_debug_ = unpack_mini_debug_info(file());
        if (mini_debug_) fill_gaps(candidates, SymbolTable::gather(*mini_debug_, SHT_SYMTAB));
        if (is_go_) fill_gaps(candidates, gather_go_symbols(file(), *go_table_));
    }
    // Overwritten since it was verified, so what was just read belongs to another build.
    if (file().changed() || (debug_ && debug_->changed())) candidates.clear();
    return symbols_.emplace(std::move(candidates), rules_);
}

const UnwindEntries& Binary::unwind_entries() {
    return unwind_entries_ ? *unwind_entries_ : unwind_entries_.emplace(file());
}

LinkageTable& Binary::linkage() { return linkage_ ? *linkage_ : linkage_.emplace(file(), symbols()); }

Extent Binary::with_all_names(Extent symbol) {
    const auto aliases = symbols().aliases_at(symbol.start);
    if (aliases.empty()) return symbol;
    const auto [entry, is_new] = shared_names_.try_emplace(symbol.start);
    if (is_new) entry->second = name_shared_code(aliases, is_c_library(base_name(file().path())));
    symbol.name = entry->second;
    return symbol;
}

std::optional<Extent> Binary::function_at(LinkAddress address) {
    const Extent* symbol = symbols().find(address.value);
    if (rules_ == SymbolTable::Rules::kernel) return symbol != nullptr ? std::optional(*symbol) : std::nullopt;
    if (symbol != nullptr && !symbol->guessed) return with_all_names(*symbol);

    const Section* section = file().code_section_at(address);
    const bool among_stubs = section != nullptr && LinkageTable::is_stub_section(*section);
    if (among_stubs) symbol = nullptr;
    const UnwindEntry* preceding = unwind_entries().preceding(address);
    const UnwindEntry* entry = unwind_entries().find(address);
    // Without sections, only a stub's own bytes tell what it is; a function that merely ends like one starts earlier.
    const bool may_be_stub =
        section != nullptr && file().has_inferred_sections() && (entry == nullptr || entry->size % 8 == 0);
    if ((among_stubs || may_be_stub) && !file().changed()) {
        const Extent* stub = linkage().stub_at(*section, address);
        if (stub != nullptr && (among_stubs || entry == nullptr || stub->start == entry->start.value ||
                                linkage().stub_at(*section, entry->start + 16) != nullptr))
            return *stub;
    }
    if (symbol != nullptr) {
        // A symbol without a size stops where another function starts, and among exported symbols alone there is no
        // telling what lies between two of them.
        const bool starts_entry = entry != nullptr && entry->start.value == symbol->start;
        const bool uninterrupted = preceding == nullptr || preceding->start.value <= symbol->start;
        if (starts_entry || (uninterrupted && has_full_symbols())) return with_all_names(*symbol);
    }
    if (entry != nullptr) return Extent{"", entry->start.value, entry->size, false};
    return std::nullopt;
}

}  // namespace kprof::binary
