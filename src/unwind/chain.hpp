#pragma once

#include "unwind/rule_book.hpp"
#include "unwind/stack_copy.hpp"

/// The kernel's walk of frame pointers. It reaches where the stack's copy doesn't, but skips the caller of each
/// function that keeps no frame pointer.
namespace kprof::unwind {

struct Chain {
    u64 first_frame_pointer = 0;
    std::span<const RuntimeAddress> addresses;

    /// The part that comes from `frame_pointer` onwards; nothing if the kernel never came there.
    [[nodiscard]] std::optional<std::span<const RuntimeAddress>> from(u64 frame_pointer, const StackCopy& stack,
                                                                      bool is_32_bit) const;
};

/// Adds what the frame pointer skipped between the last of the frames, which changed stacks, and this return address.
void bridge_switch(RuleBook& rules, RuntimeAddress return_address, std::vector<Location>& frames);

/// Continues the frames with `chain`. `rule` is that of the last of them.
Ending follow_chain(std::span<const RuntimeAddress> chain, Rule rule, const Snapshot& snapshot, const CodeMap& code,
                    RuleBook& rules, std::vector<Location>& frames);

}  // namespace kprof::unwind
