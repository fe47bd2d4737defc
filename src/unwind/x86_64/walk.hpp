#pragma once

#include "unwind/rule_book.hpp"
#include "unwind/x86_64/libunwind_step.hpp"

namespace kprof::unwind::x86_64 {

/// Where a walk found its return addresses. The next walk of that stack mostly finds its outer ones in the same places,
/// and fetching those all at once saves waiting for memory at each step.
class Trail {
public:
    void begin(const StackCopy& stack) {
        for (const u64 slot : slots_) {
            if (slot - stack.start < stack.bytes.size()) __builtin_prefetch(stack.bytes.data() + (slot - stack.start));
        }
        slots_.clear();
    }
    void add(u64 slot) { slots_.push_back(slot); }

private:
    std::vector<u64> slots_;
};

/// What one thread's walks keep from one to the next.
struct Memory {
    Unwinder::Method method = Unwinder::Method::cached_rules;
    LibunwindStepper libunwind;
    /// The last walk of each of a few stacks, told apart by where they lie.
    std::array<Trail, 64> trails;
};

Ending walk(const Snapshot& snapshot, const CodeMap& code, RuleBook& rules, Memory& memory,
            std::vector<Location>& frames);

}  // namespace kprof::unwind::x86_64
