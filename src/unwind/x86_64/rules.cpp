#include "unwind/x86_64/rules.hpp"

#include <elf.h>

#include <limits>

#include "unwind/x86_64/inference.hpp"

namespace kprof::unwind {
namespace {

using Kind = Rule::Kind;
using Place = binary::CallFrame::Place;

template <typename Narrow>
bool fits(i64 value) {
    return value >= std::numeric_limits<Narrow>::min() && value <= std::numeric_limits<Narrow>::max();
}

Rule compact(const binary::CallFrame& row, LinkAddress address) {
    if (row.return_address.kind == Place::Kind::undefined) return {Kind::root};
    if (row.signal_frame) return {Kind::signal};
    const bool usual_return = row.return_address.kind == Place::Kind::at_cfa_offset && row.return_address.offset == -8;
    if (!usual_return || !row.cfa || row.cfa->number >= rip || !fits<i32>(row.cfa->offset)) return {Kind::complex};
    Rule rule{Kind::offset, static_cast<u8>(row.cfa->number), static_cast<i32>(row.cfa->offset)};
    if (row.stub_pushes_at && (address.value & 15) >= *row.stub_pushes_at) rule.offset += 8;
    for (size_t i = 0; i < callee_saved.size(); ++i) {
        const Place& place = row.registers[i];
        if (place.kind == Place::Kind::other || !fits<i16>(place.offset)) return {Kind::complex};
        rule.saved[i] = static_cast<i16>(place.offset);
    }
    return rule;
}

/// Go's runtime starts goroutines and threads in these.
bool is_go_root(std::string_view name) {
    if (name.ends_with(".abi0")) name.remove_suffix(5);
    return name == "runtime.goexit" || name == "runtime.mstart" || name == "runtime.rt0_go" || name == "runtime.mcall";
}

/// The dynamic loader's entry code has no call frame information, nor does that of some programs.
bool is_entry_code(binary::Binary& binary, LinkAddress address) {
    constexpr u64 usual_size = 96;
    const LinkAddress entry = binary.file().entry();
    if (entry.value == 0 || address - entry >= usual_size) return false;
    const auto function = binary.function_at(address);
    return !function || function->start == entry.value || function->name == "_dl_start_user";
}

}  // namespace

Rule derive_rule(Module& module, LinkAddress address, bool is_caller) {
    binary::Binary& binary = module.binary;
    if (!binary.code() || binary.code()->machine() != EM_X86_64) return {};
    const bool is_go =
        binary.code()->section(".go.buildinfo") != nullptr || binary.code()->section(".gopclntab") != nullptr;
    if (is_go) {
        const auto function = binary.function_at(address);
        if (function && is_go_root(function->name)) return {Kind::root};
        // Go keeps frame pointers, and only they lead across its switches of stack.
        if (function && is_caller &&
            (function->name.starts_with("runtime.systemstack") || function->name.starts_with("runtime.morestack")))
            return {};
    }
    if (!module.call_frames) module.call_frames.emplace(binary.code(), binary.debug());
    if (const auto row = module.call_frames->at(address, callee_saved)) {
        Rule rule = compact(*row, address);
        // Go's call frame information leaves out the frame pointer that its frames begin with.
        if (is_go && rule.kind == Kind::offset && rule.base == rsp && rule.offset >= 16 && is_caller &&
            rule.saved[0] == 0)
            rule.saved[0] = -16;
        return rule;
    }
    if (is_entry_code(binary, address)) return {Kind::root};
    return infer_rule(*binary.code(), is_caller ? address + 1 : address).value_or(Rule{});
}

}  // namespace kprof::unwind
