#pragma once

#include "binary/symbol_table.hpp"

namespace kprof::binary {

/// Whether the file holds code that Go compiled.
bool is_go(const ElfFile& file);

/// The functions in the table that Go's runtime keeps for itself, which stripping leaves. Their names point into the
/// file, or into `storage`. A damaged table gives none.
std::vector<SymbolTable::Candidate> gather_go_symbols(const ElfFile& file, std::string& storage);

}  // namespace kprof::binary
