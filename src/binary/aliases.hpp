#pragma once

#include "binary/symbol_table.hpp"

namespace kprof::binary {

/// What to call code that has all these symbols, of which the first is the best. Other spellings of one function are
/// left out. Different functions whose identical code was folded into one are all named, as "a or b".
std::string name_shared_code(std::span<const SymbolTable::Candidate> aliases, bool in_c_library);

/// The indirect function that the code with these symbols chooses, or "".
std::string_view indirect_function(std::span<const SymbolTable::Candidate> aliases);

}  // namespace kprof::binary
