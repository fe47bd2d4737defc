#include "unwind/unwinder.hpp"

#include "unwind/aarch64/walk.hpp"
#include "unwind/x86_64/walk.hpp"

namespace kprof::unwind {
namespace {

/// Sets of registers, with a bit for each in perf_event's numbering.
struct Masks {
    u64 sampled = 0;
    u64 stack_pointer = 0;
    u64 instruction = 0;
};

constexpr Masks masks_of(Processor processor) {
    // Neither the flags nor the segment registers.
    if (processor == Processor::x86_64) return {0xff01ff, 1 << 7, 1 << 8};
    if (processor == Processor::aarch64)
        return {(u64{2} << aarch64::pc) - 1, u64{1} << aarch64::sp, u64{1} << aarch64::pc};
    return {};
}

}  // namespace

struct Unwinder::State {
    RuleBook rules;
    x86_64::Memory of_x86_64;
};

u64 sampled_registers(Processor processor) { return masks_of(processor).sampled; }

bool can_start_from(Processor processor, u64 register_mask) {
    const Masks masks = masks_of(processor);
    return (register_mask & masks.stack_pointer) != 0 && (register_mask & masks.instruction) != 0;
}

std::string registers_with(u64 stack_pointer, RuntimeAddress instruction) {
    constexpr Masks masks = masks_of(this_processor);
    ByteWriter out;
    for (u64 bit = 1; bit <= masks.sampled; bit <<= 1) {
        if ((masks.sampled & bit) != 0)
            out.write(bit == masks.stack_pointer ? stack_pointer : bit == masks.instruction ? instruction.value : 0);
    }
    return out.bytes();
}

Unwinder::Unwinder(Method method) : state_(std::make_unique<State>()) { state_->of_x86_64.method = method; }
Unwinder::Unwinder(Unwinder&&) noexcept = default;
Unwinder::~Unwinder() = default;

Ending Unwinder::unwind(const Snapshot& snapshot, const CodeMap& code, std::vector<Location>& frames) {
    return snapshot.processor == Processor::aarch64
               ? aarch64::walk(snapshot, code, state_->rules, state_->of_x86_64.method, frames)
               : x86_64::walk(snapshot, code, state_->rules, state_->of_x86_64, frames);
}

void Unwinder::forget(std::span<const u32> modules) { state_->rules.forget(modules); }

bool Unwinder::skips_caller(const Location& leaf) {
    if (leaf.range == nullptr || leaf.range->module == nullptr || leaf.range->module->binary.is_go()) return false;
    return !state_->rules.rule_at(leaf, false).has_frame_pointer;
}

std::optional<RuntimeAddress> Unwinder::skipped_caller(const Location& leaf, const Snapshot& snapshot,
                                                       const CodeMap& code) {
    if (snapshot.processor != Processor::aarch64 || leaf.range == nullptr || leaf.range->module == nullptr)
        return std::nullopt;
    return aarch64::caller_in_register(state_->rules.rule_at(leaf, false), snapshot, code);
}

}  // namespace kprof::unwind
