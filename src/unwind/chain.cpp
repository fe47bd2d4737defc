#include "unwind/chain.hpp"

namespace kprof::unwind {

std::optional<std::span<const RuntimeAddress>> Chain::from(u64 frame_pointer, const StackCopy& stack,
                                                           bool is_32_bit) const {
    u64 frame = first_frame_pointer;
    for (size_t index = 0; index < addresses.size(); ++index) {
        if (frame == frame_pointer) return addresses.subspan(index);
        u32 narrow = 0;
        if (is_32_bit ? !stack.read(frame, narrow) : !stack.read(frame, frame)) break;
        if (is_32_bit) frame = narrow;
    }
    return std::nullopt;
}

void bridge_switch(RuleBook& rules, RuntimeAddress return_address, std::vector<Location>& frames) {
    const CodeRange* range = frames.back().range;
    const RuntimeAddress in_task = frames.size() > 1 ? frames[frames.size() - 2].address : RuntimeAddress();
    const SwitchCaller caller =
        range->holds(return_address) ? rules.switch_caller(in_task, frames.back(), return_address) : SwitchCaller();
    if (!caller.is_known) frames.back().gap_above = CutReason::other_stack;
    if (caller.skipped.value != 0) frames.push_back({{caller.skipped.value + range->bias}, range});
}

Ending follow_chain(std::span<const RuntimeAddress> chain, Rule rule, const Snapshot& snapshot, const CodeMap& code,
                    RuleBook& rules, std::vector<Location>& frames) {
    for (const RuntimeAddress address : chain) {
        // Go's few functions without frames are called directly, which shows their callers.
        const CodeRange* range = frames.back().range;
        const bool is_go = range != nullptr && range->module != nullptr && range->module->binary.is_go();
        const bool bridges = rule.kind == Rule::Kind::stack_switch || (is_go && !rule.has_frame_pointer);
        const bool skips = !bridges && (!rule.has_frame_pointer || rule.kind == Rule::Kind::signal);
        // What the kernel found after following something that was no frame pointer is noise.
        if ((skips && !snapshot.relies_on_chain) ||
            (rule.interrupts ? code.find(address) == nullptr : !rules.is_return_site(code, address)))
            break;
        if (skips) frames.back().gap_above = CutReason::frame_pointers;
        if (bridges) bridge_switch(rules, address, frames);
        const bool is_caller = !rule.interrupts;
        const RuntimeAddress place = address - (is_caller ? 1 : 0);
        Location& caller = frames.emplace_back(Location{place, code.find(place)});
        const bool is_frameless = caller.range->module == nullptr && snapshot.generated_frame &&
                                  snapshot.generated_frame(caller.address) != 0;
        rule = caller.range->module != nullptr ? rules.rule_at(caller, is_caller)
                                               : Rule{.has_frame_pointer = !is_frameless};
        if (rule.kind == Rule::Kind::planted || rule.kind == Rule::Kind::signal) caller.address = address;
        if (rule.kind == Rule::Kind::planted || rule.kind == Rule::Kind::root) return {};
    }
    const bool is_generated = frames.back().range != nullptr && !frames.back().range->owner;
    return {is_generated ? CutReason::generated_code : CutReason::frame_pointers, true};
}

}  // namespace kprof::unwind
