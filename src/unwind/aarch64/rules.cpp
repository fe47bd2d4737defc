#include "unwind/aarch64/rules.hpp"

#include <utility>

#include "base/text.hpp"
#include "unwind/aarch64/inference.hpp"
#include "unwind/rules.hpp"

namespace kprof::unwind::aarch64 {
namespace {

using Kind = Rule::Kind;
using Place = binary::CallFrame::Place;

Rule compact(const binary::CallFrame& row) {
    if (row.return_address.kind == Place::Kind::undefined) return {Kind::root};
    if (!row.cfa || row.cfa->number > sp || !std::in_range<i32>(row.cfa->offset)) return {Kind::complex};
    Rule rule{Kind::offset, static_cast<u8>(row.cfa->number), static_cast<i32>(row.cfa->offset)};
    for (size_t i = 0; i < callee_saved.size(); ++i) {
        const Place& place = row.registers[i];
        if (place.kind == Place::Kind::other || !std::in_range<i16>(place.offset)) return {Kind::complex};
        rule.save(i, place.offset);
    }
    // glibc's lazy binding counts from below the pair that the PLT has pushed.
    if (const i16 beyond = rule.saved[saved_lr]; beyond > 0 && beyond < 64) {
        rule.offset += beyond + 8;
        for (size_t i = 0; i < callee_saved.size(); ++i)
            rule.saved[i] = static_cast<i16>(rule.saved[i] != 0 ? rule.saved[i] - beyond - 8 : 0);
    }
    rule.has_frame_pointer = has_frame_record(rule);
    return row.return_column == lr ? rule : Rule{Kind::complex};
}

/// `mov x8, #139; svc #0`, which asks the kernel to end a signal handler.
bool starts_signal_return(const binary::ElfFile& file, LinkAddress address) {
    return word_at(file, address).bits == 0xd2801168 && word_at(file, address + Word::size).bits == 0xd4000001;
}

/// For a return address that no call comes before.
std::optional<Kind> kind_without_call(binary::Binary& binary, LinkAddress address) {
    if (starts_signal_return(binary.file(), address)) return Kind::signal;
    // A function that can return is no root, and its address is on the stack for some other reason.
    const auto function = binary.function_at(address);
    const bool is_planted = function && function->start == address.value &&
                            !infer_rule(binary.file(), address, false, address + function->size);
    return is_planted ? std::optional(Kind::planted) : std::nullopt;
}

Rule from_instructions(binary::Binary& binary, LinkAddress address, bool is_caller) {
    if (is_entry_code(binary, address)) return {Kind::root};
    const auto function = binary.function_at(address);
    const LinkAddress end{function && !function->guessed ? function->start + function->size : 0};
    const LinkAddress next = is_caller ? address + 1 : address;
    if (const auto onwards = infer_rule(binary.file(), next, is_caller, end)) return *onwards;
    // A cold part starts within its function's frame.
    const bool is_entered_at_start = end.value != 0 && !contains(function->name, ".cold");
    return (is_entered_at_start ? infer_from_start(binary.file(), {function->start}, next, end) : std::nullopt)
        .value_or(Rule());
}

Rule described_or_inferred(Module& module, LinkAddress address, bool is_caller) {
    binary::Binary& binary = module.binary;
    if (is_caller && !word_at(binary.file(), address + 1 - Word::size).calls()) {
        if (const auto kind = kind_without_call(binary, address + 1)) return {*kind};
    }
    const auto row = module.call_frames.value().at(address, callee_saved);
    for (u64 back = 0; !is_caller && (!row || row->signal_frame) && back <= 2 * Word::size; back += Word::size) {
        if (starts_signal_return(binary.file(), address - back))
            return {.kind = Kind::signal, .offset = static_cast<i32>(back)};
    }
    if (!row) return from_instructions(binary, address, is_caller);
    const Rule described = compact(*row);
    if (is_caller || described.kind != Kind::offset) return described;
    Rule rule = infer_at_edge(binary.file(), address, described).value_or(described);
    rule.kind = Kind::offset;
    return rule;
}

}  // namespace

Rule rule_for_frame(Module& module, LinkAddress address, bool is_caller) {
    Rule rule = described_or_inferred(module, address, is_caller);
    // Go has the return address at the bottom of a frame, and saves the frame pointer below that without saying so.
    if (module.binary.is_go() && rule.base == sp && rule.offset != 0 && rule.saved[saved_lr] == -rule.offset &&
        module.binary.unwind_entries().find(address) == nullptr)
        rule.has_frame_pointer = true;
    return rule;
}

}  // namespace kprof::unwind::aarch64
