#pragma once

#include "unwind/aarch64/machine.hpp"
#include "unwind/rule_book.hpp"

namespace kprof::unwind::aarch64 {

Ending walk(const Snapshot& snapshot, const CodeMap& code, RuleBook& rules, Unwinder::Method method,
            std::vector<Location>& frames);

/// The return address of an interrupted function with that rule, if that has yet to be saved.
std::optional<RuntimeAddress> caller_in_register(const Rule& rule, const Snapshot& snapshot, const CodeMap& code);

}  // namespace kprof::unwind::aarch64
