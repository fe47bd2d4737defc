#include "unwind/aarch64/walk.hpp"

#include <bit>

#include "unwind/walk.hpp"

namespace kprof::unwind::aarch64 {
namespace {

/// The kernel's signal frame has all the registers, in their order, this far above the stack pointer.
constexpr u64 signal_registers_offset = 312;

Registers registers_of(const Snapshot& snapshot) {
    Registers registers{};
    ByteReader in(snapshot.registers);
    for (size_t name = 0; name < registers.size() && in.remaining() >= 8; ++name) {
        if ((snapshot.register_mask >> name & 1) != 0) registers[name] = in.read<u64>();
    }
    if (snapshot.instruction) registers[pc] = snapshot.instruction->value;
    return registers;
}

/// Unwind data doesn't tell which return addresses are signed, nor a recording how many bits an address has. A
/// signature lies above all the code, though.
u64 address_bits(const CodeMap& code) {
    constexpr int fewest = 36;
    return ~u64{0} >> std::min(std::countl_zero(code.end().value - 1), 64 - fewest);
}

class OwnWalk : Walk {
public:
    OwnWalk(const Snapshot& snapshot, const CodeMap& code, RuleBook& rules, std::vector<Location>& frames)
        : Walk(snapshot, code, rules, frames),
          address_bits_(address_bits(code)),
          frame_{.registers = registers_of(snapshot), .has_link = !snapshot.lacks_registers},
          chain_(snapshot.chain) {
        stack_.start = frame_.registers[sp];
    }

    Ending run(Unwinder::Method method) {
        const CodeRange* range = nullptr;
        for (size_t depth = 0; depth < most_frames; ++depth) {
            const RuntimeAddress address{frame_.registers[pc] - (is_caller_ ? 1 : 0)};
            if (range == nullptr || !range->holds(address)) range = code_.find(address);
            if (range == nullptr && is_caller_) return {.cut = lack_of_rules(), .went_astray = true};
            frames_.push_back({address, range, frame_.registers[sp]});
            Rule rule = rule_here();
            if (method == Unwinder::Method::libunwind_only && is_caller_ && rule.kind == Rule::Kind::offset)
                rule.kind = Rule::Kind::complex;
            if (const auto ending = snapshot_.relies_on_chain && is_caller_ && rule.has_frame_pointer
                                        ? go_on_with_chain(rule, chain_)
                                        : std::nullopt)
                return *ending;
            const u64 frame_pointer = frame_.registers[fp];
            stack_.missed = 0;
            const Step step = take_step(rule);
            // A signal handler or a fiber returns to the very start of the code that ends it, which no call precedes.
            if (is_caller_ && (rule.kind == Rule::Kind::signal || rule.kind == Rule::Kind::planted))
                frames_.back().address = address + 1;
            // After its system call, that code's address is beyond its symbol.
            if (rule.kind == Rule::Kind::signal && rule.offset == 8) frames_.back().address = address - 4;
            if (step == Step::root) return {};
            if (step == Step::failed) return give_up(rule, chain_, stack_.missed);
            is_caller_ = step == Step::caller;
            if (chain_ && frame_.registers[fp] != frame_pointer) pass_frame_record();
        }
        return {CutReason::copy_size};
    }

private:
    struct Frame {
        Registers registers{};
        /// `lr` is as the function has it, which holds only where that was interrupted.
        bool has_link = false;
        /// A frame record may lie anywhere in its frame, so a step along one only bounds the stack pointer.
        bool has_stack_pointer = true;
    };

    Rule rule_here() {
        const Location& place = frames_.back();
        // A signal came because a call had led nowhere.
        if (place.range == nullptr) return frames_.size() > 1 ? frameless : Rule();
        return place.range->module != nullptr ? rules_.rule_at(place, is_caller_) : Rule();
    }

    /// The kernel's walk has one entry for each record, and for a signal's that is not the interrupted address.
    void pass_frame_record() {
        const bool agrees = !chain_.value().empty() && (!is_caller_ || chain_->front().value == frame_.registers[pc]);
        chain_ = agrees ? std::optional(chain_->subspan(1)) : std::nullopt;
    }

    Step take_step(const Rule& rule) {
        if (rule.kind == Rule::Kind::root || rule.kind == Rule::Kind::planted) return Step::root;
        if (rule.kind == Rule::Kind::signal) return step_out_of_signal();
        const bool has_offset = rule.kind == Rule::Kind::offset || rule.kind == Rule::Kind::inferred;
        Frame caller = frame_;
        bool is_sure =
            frame_.has_stack_pointer && (rule.kind == Rule::Kind::offset || rule.kind == Rule::Kind::complex);
        bool has_moved = has_offset ? step_by_offset(rule, caller) : is_sure && step_by_expressions(caller);
        // The size of a frame with vectors depends on the processor, but such a frame has a record.
        if (!has_moved && !has_offset && stack_.missed == 0) {
            has_moved = step_by_record(caller = frame_);
            is_sure = false;
        }
        if (!has_moved) return Step::failed;
        const u64 return_address = caller.registers[pc] &= address_bits_;
        // Code that starts a program or a thread clears both registers.
        if (return_address == 0 && (is_sure || (has_offset && caller.registers[fp] == 0))) return Step::root;
        if (!is_sure && !rule.interrupts && !rules_.is_return_site(code_, {return_address})) return Step::failed;
        frame_ = caller;
        frame_.has_link = false;
        if (rule.kind == Rule::Kind::stack_switch) bridge_switch(rules_, {return_address}, frames_);
        return rule.interrupts ? step_out_of_injected_call() : Step::caller;
    }

    bool step_by_offset(const Rule& rule, Frame& frame) const {
        Registers& registers = frame.registers;
        u64 cfa = registers[rule.base] + static_cast<u64>(i64{rule.offset});
        if (!frame.has_stack_pointer && rule.base == sp) {
            if (!rule.has_frame_pointer) return false;
            cfa = registers[fp] + 8 - static_cast<u64>(i64{rule.saved[saved_lr]});
        }
        const bool is_saved = rule.saved[saved_lr] != 0;
        if (cfa < registers[sp] + (is_caller_ ? 1 : 0) || (!is_saved && !frame.has_link)) return false;
        // Go's frame pointer is just below each frame, and so outside the copy for the innermost.
        if (is_saved && registers[fp] + 8 == cfa + static_cast<u64>(i64{rule.saved[saved_lr]}) &&
            registers[fp] + 8 == registers[sp])
            registers[fp] = cfa - 8;
        for (unsigned left = rule.saves; left != 0; left &= left - 1) {
            const auto i = static_cast<size_t>(std::countr_zero(left));
            const bool is_read = stack_.read(cfa + static_cast<u64>(i64{rule.saved[i]}),
                                             registers[static_cast<size_t>(callee_saved[i])]);
            if (!is_read && i == saved_lr) return false;
        }
        registers[pc] = registers[lr];
        registers[sp] = cfa;
        frame.has_stack_pointer = true;
        return true;
    }

    bool step_by_expressions(Frame& frame) const {
        const auto cfa = evaluate(frame.registers);
        if (!cfa || *cfa < frame_.registers[sp] + (is_caller_ ? 1 : 0)) return false;
        frame.registers[pc] = frame.registers[lr];
        frame.registers[sp] = *cfa;
        return true;
    }

    bool step_by_record(Frame& frame) const {
        Registers& registers = frame.registers;
        const u64 record = registers[fp];
        if (record < registers[sp] || record % 8 != 0 || !stack_.read(record, registers[fp]) ||
            !stack_.read(record + 8, registers[pc]))
            return false;
        registers[sp] = record + 16;
        frame.has_stack_pointer = false;
        return true;
    }

    Step step_out_of_signal() {
        Frame interrupted{.has_link = true};
        if (!frame_.has_stack_pointer ||
            !stack_.read(frame_.registers[sp] + signal_registers_offset, interrupted.registers))
            return Step::failed;
        frame_ = interrupted;
        return Step::interrupted;
    }

    /// Go's signal handler has pushed `lr`, to make room for the interrupted address.
    Step step_out_of_injected_call() {
        frame_.has_link = stack_.read(frame_.registers[sp], frame_.registers[lr]);
        stack_.read(frame_.registers[sp] - 8, frame_.registers[fp]);
        frame_.registers[sp] += 16;
        return Step::interrupted;
    }

    u64 address_bits_;
    Frame frame_;
    /// What the kernel found from this frame's frame pointer onwards; nothing if it never came there.
    std::optional<std::span<const RuntimeAddress>> chain_;
};

}  // namespace

Ending walk(const Snapshot& snapshot, const CodeMap& code, RuleBook& rules, Unwinder::Method method,
            std::vector<Location>& frames) {
    // 32-bit Arm has other registers and other unwind data.
    if (snapshot.is_32_bit) return {CutReason::no_unwind_data};
    return OwnWalk(snapshot, code, rules, frames).run(method);
}

std::optional<RuntimeAddress> caller_in_register(const Rule& rule, const Snapshot& snapshot, const CodeMap& code) {
    const bool has_offset = rule.kind == Rule::Kind::offset || rule.kind == Rule::Kind::inferred;
    const RuntimeAddress caller{registers_of(snapshot)[lr] & address_bits(code)};
    return has_offset && rule.saved[saved_lr] == 0 && !snapshot.is_32_bit && code.find(caller) != nullptr
               ? std::optional(caller)
               : std::nullopt;
}

}  // namespace kprof::unwind::aarch64
