#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <string>
#include <vector>

#include "base/types.hpp"

/// Reading one entry of DWARF's tree.
namespace kprof::binary {

/// The first of these attributes that the entry has, or takes from its declaration; "" if none.
std::string text_of(Dwarf_Die& die, std::initializer_list<unsigned> names);
/// 0 if the entry itself has no such attribute.
u64 number_of(Dwarf_Die& die, unsigned name);

/// Starts and ends. `unit_base` is for a split unit, whose lists count from an address that only its skeleton has.
std::vector<std::pair<u64, u64>> ranges_of(Dwarf_Die& die, u64 unit_base = 0);

class FunctionNamer {
public:
    /// What the linker calls a function or, where the compiler doesn't say, its name within its namespaces and classes.
    std::string name_of(Dwarf_Die function);

private:
    std::vector<Dwarf_Die> parents_of(Dwarf_Die& die);
    std::string qualified_name(Dwarf_Die die, int depth);

    std::map<const void*, std::vector<Dwarf_Die>> children_;
};

}  // namespace kprof::binary
