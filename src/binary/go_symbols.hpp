#pragma once

#include "binary/symbol_table.hpp"

namespace kprof::binary {

/// The functions in the table that Go's runtime keeps for itself, which stripping leaves. A damaged table gives none.
void gather_go_symbols(const ElfFile& file, std::vector<SymbolTable::Candidate>& candidates);

}  // namespace kprof::binary
