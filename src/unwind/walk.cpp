#include "unwind/walk.hpp"

namespace kprof::unwind {

std::optional<u64> Walk::evaluate(std::span<u64> registers) const {
    const auto read = [this](u64 address) {
        u64 value = 0;
        return stack_.read(address, value) ? std::optional(value) : std::nullopt;
    };
    const Location& place = frames_.back();
    Module& module = *place.range->module;
    const std::lock_guard lock(module.mutex);
    return module.call_frames.value().evaluate({place.address.value - place.range->bias}, registers, read);
}

std::optional<Ending> Walk::go_on_with_chain(const Rule& rule, std::optional<std::span<const RuntimeAddress>> chain) {
    if (!chain || rule.kind == Rule::Kind::root || rule.kind == Rule::Kind::planted || rule.kind == Rule::Kind::signal)
        return std::nullopt;
    return follow_chain(*chain, rule, snapshot_, code_, rules_, frames_);
}

CutReason Walk::lack_of_rules() const {
    const CodeRange* range = frames_.back().range;
    if (snapshot_.is_32_bit) return CutReason::frame_pointers;
    if (range == nullptr) return CutReason::missing_file;
    return range->module != nullptr ? CutReason::no_unwind_data
           : range->owner           ? CutReason::missing_file
                                    : CutReason::generated_code;
}

Ending Walk::give_up(const Rule& rule, std::optional<std::span<const RuntimeAddress>> chain, u64 missed) {
    // A frame pointer that lies further off than this is more likely some other value.
    const u64 reach = rule.kind == Rule::Kind::frame_pointer ? 1 << 16 : 1 << 23;
    const bool leaves_stack = rule.kind == Rule::Kind::stack_switch || rule.kind == Rule::Kind::signal;
    const bool beyond_copy = missed != 0 && missed - stack_.start < stack_.bytes.size() + reach;
    const bool has_rule = rule.kind == Rule::Kind::offset || rule.kind == Rule::Kind::complex;
    CutReason reason = lack_of_rules();
    if (missed != 0 && has_rule) reason = CutReason::other_stack;
    if (beyond_copy) reason = snapshot_.relies_on_chain ? CutReason::frame_pointers : CutReason::copy_size;
    if (leaves_stack && !(beyond_copy && rule.kind == Rule::Kind::signal)) reason = CutReason::other_stack;
    const size_t known = frames_.size();
    const auto ending = go_on_with_chain(rule, chain);
    if (!ending || frames_.size() == known) return {reason, snapshot_.relies_on_chain, has_rule && !beyond_copy};
    return ending->cut && reason == CutReason::copy_size ? Ending{reason} : *ending;
}

}  // namespace kprof::unwind
