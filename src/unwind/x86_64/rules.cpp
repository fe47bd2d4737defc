#include "unwind/x86_64/rules.hpp"

#include <utility>

#include "base/text.hpp"
#include "unwind/rules.hpp"
#include "unwind/x86_64/inference.hpp"

namespace kprof::unwind::x86_64 {
namespace {

using Kind = Rule::Kind;
using Place = binary::CallFrame::Place;

Rule compact(const binary::CallFrame& row, LinkAddress address) {
    if (row.return_address.kind == Place::Kind::undefined) return {Kind::root};
    if (row.signal_frame) return {Kind::signal};
    const bool usual_return = row.return_address.kind == Place::Kind::at_cfa_offset && row.return_address.offset == -8;
    if (!usual_return || !row.cfa || row.cfa->number >= rip || !std::in_range<i32>(row.cfa->offset))
        return {Kind::complex};
    Rule rule{Kind::offset, static_cast<u8>(row.cfa->number), static_cast<i32>(row.cfa->offset)};
    if (row.stub_pushes_at && (address.value & 15) >= *row.stub_pushes_at) rule.offset += 8;
    for (size_t i = 0; i < callee_saved.size(); ++i) {
        const Place& place = row.registers[i];
        if (place.kind == Place::Kind::other || !std::in_range<i16>(place.offset)) return {Kind::complex};
        rule.save(i, place.offset);
    }
    rule.has_frame_pointer = rule.base == rbp;
    return rule;
}

/// Whether the code that asks the kernel to end a signal handler starts at `address`, or up to `reach` bytes before it.
bool is_signal_return(const binary::ElfFile& file, LinkAddress address, size_t reach) {
    using namespace std::string_view_literals;
    const std::string code = file.read_segment(address - reach, reach + 9);
    return code.find("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv) <= reach || code.find("\xb8\x0f\0\0\0\x0f\x05"sv) <= reach;
}

/// A retpoline calls itself, and then returns to its target with `mov [rsp], reg; ret`. clang's unwind data ignores
/// that call.
bool is_in_retpoline(const binary::ElfFile& file, LinkAddress address) {
    const std::string code = file.read_segment(address - 4, 9);
    const auto is_at = [&code](size_t start) {
        return code.size() >= start + 5 && (code[start] & ~4) == 0x48 && code[start + 1] == '\x89' &&
               (code[start + 2] & 0xc7) == 4 && code.substr(start + 3, 2) == "\x24\xc3";
    };
    return is_at(0) || is_at(4);
}

/// For a return address that no unwind data, or only the end of some, comes before.
std::optional<Kind> kind_without_call(binary::Binary& binary, LinkAddress address) {
    if (is_signal_return(binary.file(), address, 0)) return Kind::signal;
    if (follows_call(binary.file(), address)) return std::nullopt;
    const auto function = binary.function_at(address);
    // A function that can return is no root, and its address is on the stack for some other reason.
    if (function && function->start == address.value) {
        const auto way_out = infer_rule(binary.file(), address, false, address + function->size);
        return !way_out || way_out->doubtful ? std::optional(Kind::planted) : std::nullopt;
    }
    const auto onwards = infer_rule(binary.file(), address, true, {});
    return onwards && onwards->kind == Kind::root ? std::optional(Kind::planted) : std::nullopt;
}

/// Whether the instruction at `address` saves the frame pointer this far above the stack pointer. Before Go 1.21, a
/// prologue does that only after it has made room for the frame.
bool saves_frame_pointer(const binary::ElfFile& file, LinkAddress address, i32 slot) {
    // mov [rsp + slot], rbp, in its shortest form
    std::string store = slot == 0 ? "\x48\x89\x2c\x24" : slot < 128 ? "\x48\x89\x6c\x24" : "\x48\x89\xac\x24";
    store.append(reinterpret_cast<const char*>(&slot), slot == 0 ? 0 : slot < 128 ? 1 : 4);
    return file.read_segment(address, store.size()) == store;
}

}  // namespace

Rule rule_for_frame(Module& module, LinkAddress address, bool is_caller) {
    binary::Binary& binary = module.binary;
    const auto row = module.call_frames.value().at(address, callee_saved);
    if (is_caller && (!row || row->end == address + 1)) {
        if (const auto kind = kind_without_call(binary, address + 1)) return {*kind};
    }
    const bool ends_soon =
        row && row->cfa && row->cfa->offset == 8 && (row->end - address == 1 || row->end - address == 5);
    if (!is_caller && (!row || ends_soon) && is_in_retpoline(binary.file(), address))
        return {.kind = Kind::inferred, .base = rsp, .offset = 16, .has_frame_pointer = false};
    if (row) {
        Rule rule = compact(*row, address);
        // Go's call frame information leaves out the frame pointer that its frames begin with.
        if (binary.is_go() && rule.kind == Kind::offset && rule.base == rsp && rule.offset >= 16 &&
            rule.saved[0] == 0 && binary.unwind_entries().find(address) == nullptr &&
            (is_caller || !saves_frame_pointer(binary.file(), address, rule.offset - 16))) {
            rule.save(0, -16);
            // A prologue or epilogue may have the caller's in the register.
            rule.has_frame_pointer = is_caller;
        }
        return rule;
    }
    if (is_entry_code(binary, address)) return {Kind::root};
    if (!is_caller && is_signal_return(binary.file(), address, 9)) return {Kind::signal};
    const auto function = binary.function_at(address);
    const LinkAddress end{function && !function->guessed ? function->start + function->size : 0};
    const LinkAddress next = is_caller ? address + 1 : address;
    const auto onwards = infer_rule(*binary.code(), next, is_caller, end);
    if (onwards && !onwards->doubtful) return *onwards;
    // A cold part starts within its function's frame.
    const bool is_entered_at_start = end.value != 0 && !contains(function->name, ".cold");
    const auto from_start =
        is_entered_at_start ? infer_from_start(*binary.code(), {function->start}, next, end) : std::nullopt;
    return from_start.value_or(onwards.value_or(Rule{}));
}

std::optional<u64> fixed_frame_size(Module& module, LinkAddress address, bool is_caller) {
    const std::lock_guard lock(module.mutex);
    const auto function = module.binary.function_at(address);
    if (!function || function->guessed || contains(function->name, ".cold")) return std::nullopt;
    const auto rule = infer_from_start(*module.binary.code(), {function->start}, is_caller ? address + 1 : address,
                                       {function->start + function->size}, false);
    return rule ? std::optional(static_cast<u64>(rule->offset)) : std::nullopt;
}

}  // namespace kprof::unwind::x86_64
