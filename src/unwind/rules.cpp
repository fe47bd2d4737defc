#include "unwind/rules.hpp"

#include <elf.h>

#include "unwind/aarch64/rules.hpp"
#include "unwind/go_runtime.hpp"
#include "unwind/x86_64/rules.hpp"

namespace kprof::unwind {

bool is_entry_code(binary::Binary& binary, LinkAddress address) {
    constexpr u64 usual_size = 96;
    const LinkAddress entry = binary.file().entry();
    if (entry.value == 0 || address - entry >= usual_size) return false;
    const auto function = binary.function_at(address);
    return !function || function->start == entry.value || function->name == "_dl_start_user";
}

Rule derive_rule(Module& module, LinkAddress address, bool is_caller) {
    binary::Binary& binary = module.binary;
    const u16 machine = binary.code() ? binary.code()->machine() : EM_NONE;
    if (machine != EM_X86_64 && machine != EM_AARCH64) return {};
    const auto in_go = binary.is_go() ? binary.function_at(address) : std::nullopt;
    const auto kind = in_go ? kind_of_go_function(in_go->name) : std::nullopt;
    // At its first instruction a function has changed nothing.
    if (kind && (kind == Rule::Kind::root || address.value != in_go->start)) return {*kind};
    if (!module.call_frames) module.call_frames.emplace(binary.code(), binary.debug());
    Rule rule = machine == EM_X86_64 ? x86_64::rule_for_frame(module, address, is_caller)
                                     : aarch64::rule_for_frame(module, address, is_caller);
    rule.interrupts = in_go && is_injected_by_go(in_go->name);
    return rule;
}

}  // namespace kprof::unwind
