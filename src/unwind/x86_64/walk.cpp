#include "unwind/x86_64/walk.hpp"

#include "base/hash_map.hpp"
#include "unwind/walk.hpp"
#include "unwind/x86_64/rules.hpp"

namespace kprof::unwind::x86_64 {
namespace {

constexpr int unused = -1;
/// perf_event's numbering of registers, in DWARF's terms. The gap is the flags and the segment registers.
constexpr std::array<int, 24> perf_order{rax, rbx,    rcx,    rdx,    rsi,    rdi,    rbp,    rsp,
                                         rip, unused, unused, unused, unused, unused, unused, unused,
                                         r8,  r9,     r10,    r11,    r12,    r13,    r14,    r15};

Registers registers_of(const Snapshot& snapshot) {
    Registers registers{};
    ByteReader in(snapshot.registers);
    for (size_t bit = 0; bit < perf_order.size() && in.remaining() >= 8; ++bit) {
        if ((snapshot.register_mask >> bit & 1) == 0) continue;
        const u64 value = in.read<u64>();
        if (perf_order[bit] != unused) registers[static_cast<size_t>(perf_order[bit])] = value;
    }
    if (snapshot.instruction) registers[rip] = snapshot.instruction->value;
    return registers;
}

class OwnWalk : Walk {
public:
    OwnWalk(const Snapshot& snapshot, const CodeMap& code, RuleBook& rules, LibunwindStepper& libunwind,
            std::vector<Location>& frames)
        : Walk(snapshot, code, rules, frames),
          libunwind_(libunwind),
          registers_(registers_of(snapshot)),
          chain_{registers_[rbp], snapshot.chain} {
        stack_.start = registers_[rsp];
    }

    Ending run(Unwinder::Method method, std::span<Trail> trails) {
        Trail& trail = trails[mix(stack_.start >> 22) % trails.size()];
        trail.begin(stack_);
        leave_duff_frame();
        const bool is_usual =
            method == Unwinder::Method::cached_rules && !snapshot_.is_32_bit && !snapshot_.relies_on_chain;
        for (size_t depth = 0; depth < most_frames; ++depth) {
            if (is_usual && !walk_usual_frames(trail)) return {};
            const RuntimeAddress address{registers_[rip] - (is_caller_ ? 1 : 0)};
            const CodeRange* range = code_.find(address);
            if (range == nullptr && is_caller_) return {.cut = lack_of_rules(), .went_astray = true};
            frames_.push_back({address, range, registers_[rsp]});
            // The entry code of a 32-bit program clears the frame pointer.
            if (snapshot_.is_32_bit && depth > 0 && registers_[rbp] == 0) return {};
            Rule rule = rule_here();
            if (method == Unwinder::Method::libunwind_only && rule.kind == Rule::Kind::offset)
                rule.kind = Rule::Kind::complex;
            if (const auto ending = snapshot_.relies_on_chain && is_caller_ && rule.has_frame_pointer
                                        ? go_on_with_chain(rule, chain_from(registers_[rbp]))
                                        : std::nullopt)
                return *ending;
            if (snapshot_.lacks_registers && registers_[rbp] == 0) recover_frame_pointer(rule);
            const u64 frame_pointer = registers_[rbp];
            stack_.missed = 0;
            const Step step = take_step(rule);
            // A signal handler or a fiber returns to the very start of the code that ends it, which no call precedes.
            if (is_caller_ && (rule.kind == Rule::Kind::signal || rule.kind == Rule::Kind::planted))
                frames_.back().address = address + 1;
            if (step == Step::root) return {};
            if (step == Step::failed) {
                rule.has_frame_pointer = rule.has_frame_pointer && !may_be_frameless_;
                const u64 missed = stack_.missed;
                return give_up(rule, chain_from(frame_pointer), missed);
            }
            is_caller_ = step == Step::caller && !rule.interrupts;
            trail.add(registers_[rsp] - 8);
        }
        return {CutReason::copy_size};
    }

private:
    /// Around a call of duffzero or duffcopy, Go makes up a frame below the stack pointer. The copy lacks it, and its
    /// return address may be stale, so the chain is taken from the next frame.
    void leave_duff_frame() {
        const u64 below = registers_[rsp] - registers_[rbp];
        if ((below != 8 && below != 16) || snapshot_.is_32_bit || chain_.addresses.empty()) return;
        const bool is_called = below == 8;
        const RuntimeAddress address = is_called ? chain_.addresses.front() - 1 : RuntimeAddress{registers_[rip]};
        const CodeRange* range = code_.find(address);
        if (range == nullptr || range->module == nullptr || !range->module->binary.is_go()) return;
        const Rule& rule = rules_.rule_at({address, range}, is_called);
        const bool has_size = rule.kind == Rule::Kind::offset || (rule.kind == Rule::Kind::inferred && !rule.doubtful);
        if (!has_size || rule.base != rsp || rule.offset < 16) return;
        registers_[rbp] += static_cast<u64>(rule.offset);
        chain_ = {registers_[rbp], chain_.addresses.subspan(1)};
    }

    /// Nearly every frame has a plain rule. Goes up to the first that hasn't, and tells whether there is one.
    bool walk_usual_frames(Trail& trail) {
        const CodeRange* range = nullptr;
        for (bool is_caller = is_caller_;; is_caller_ = is_caller = true) {
            const RuntimeAddress address{registers_[rip] - (is_caller ? 1 : 0)};
            if (range == nullptr || !range->holds(address)) {
                range = code_.find(address);
                if (range == nullptr || range->module == nullptr) return true;
                if (const u64 offset = registers_[rsp] - stack_.start;
                    offset < std::min(stack_.bytes.size(), inner_stack / 2))
                    rules_.prefetch_callers(*range, stack_.bytes.substr(offset, inner_stack - offset));
            }
            const Rule& rule = rules_.rule_at({address, range}, is_caller);
            if (rule.kind != Rule::Kind::offset || rule.interrupts) return true;
            const u64 stack_address = registers_[rsp];
            const Step step = step_by_offset(rule, stack_, registers_);
            if (step == Step::failed) return true;
            Location& place = frames_.emplace_back();
            place.address = address;
            place.range = range;
            place.stack_address = stack_address;
            if (step == Step::root) return false;
            trail.add(registers_[rsp] - 8);
        }
    }

    /// A frame of a fixed size tells its frame pointer from the stack pointer.
    void recover_frame_pointer(const Rule& rule) {
        if (rule.kind != Rule::Kind::offset || rule.base != rbp) return;
        const Location& place = frames_.back();
        const auto size = fixed_frame_size(*place.range->module, {place.address.value - place.range->bias}, is_caller_);
        u64 caller = 0;
        if (size && stack_.read(registers_[rsp] + *size - 8, caller) && rules_.is_return_site(code_, {caller}))
            registers_[rbp] = registers_[rsp] + *size - static_cast<u64>(rule.offset);
    }

    Rule rule_here() {
        const Location& place = frames_.back();
        if (snapshot_.is_32_bit || (place.range == nullptr && frames_.size() == 1)) return {};
        // A signal came because a call had led nowhere.
        if (place.range == nullptr)
            return {.kind = Rule::Kind::inferred, .base = rsp, .offset = 8, .has_frame_pointer = false};
        if (place.range->module != nullptr) return rules_.rule_at(place, is_caller_);
        const u64 size = snapshot_.generated_frame ? snapshot_.generated_frame(place.address) : 0;
        // Newer trampolines spend their one word on the frame pointer.
        if (size == 0 || registers_[rbp] == registers_[rsp]) return {};
        return {
            .kind = Rule::Kind::inferred, .base = rsp, .offset = static_cast<i32>(size), .has_frame_pointer = false};
    }

    Step take_step(const Rule& rule) {
        if (snapshot_.is_32_bit) return step_by_frame_pointer<u32>(stack_, registers_);
        switch (rule.kind) {
            case Rule::Kind::offset:
                return step_by_offset(rule, stack_, registers_);
            case Rule::Kind::signal:
                return step_out_of_signal(stack_, registers_);
            case Rule::Kind::complex: {
                const Step step = libunwind_.step(frames_.back(), stack_, registers_);
                if (step != Step::failed || stack_.missed != 0) return step;
                // libunwind doesn't read `.debug_frame`, and some builds lack it.
                const auto cfa = evaluate(registers_);
                if (cfa) registers_[rsp] = *cfa;
                return cfa ? Step::caller : Step::failed;
            }
            case Rule::Kind::root:
            case Rule::Kind::planted:
                return Step::root;
            case Rule::Kind::stack_switch:
                if (!accept(step_by_frame_pointer<u64>)) return Step::failed;
                bridge_switch(rules_, {registers_[rip]}, frames_);
                return Step::caller;
            default:
                return guess(rule) ? Step::caller : Step::failed;
        }
    }

    /// Takes the step only if it leads to a return address.
    template <typename Stepper>
    bool accept(const Stepper& step) {
        Registers caller = registers_;
        if (step(stack_, caller) != Step::caller || !rules_.is_return_site(code_, {caller[rip]})) return false;
        registers_ = caller;
        return true;
    }

    bool guess(const Rule& rule) {
        const auto by_rule = [&rule](const StackCopy& stack, Registers& registers) {
            return step_by_offset(rule, stack, registers);
        };
        const bool is_inferred = rule.kind == Rule::Kind::inferred;
        if (is_inferred && !rule.doubtful) {
            if (rule.interrupts ? by_rule(stack_, registers_) == Step::caller : accept(by_rule)) return true;
            // The frame pointer would skip the caller, which merely lies beyond the copy.
            if (stack_.missed != 0 || !rule.has_frame_pointer) return false;
        }
        const bool in_file = frames_.back().range != nullptr && frames_.back().range->module != nullptr;
        if ((in_file && is_caller_ && step_to_nearby_root()) || (is_inferred && accept(by_rule))) return true;
        // With a return address on top of the stack, the function may have no frame, and the frame pointer be its
        // caller's.
        u64 top = 0;
        if (in_file && !is_caller_ && stack_.read(registers_[rsp], top) && rules_.is_return_site(code_, {top})) {
            may_be_frameless_ = true;
            return false;
        }
        return accept(step_by_frame_pointer<u64>);
    }

    /// A function that never returns gives no hint of its frame's size. musl starts programs and threads with such
    /// functions, whose frames are small and end in an address in a root.
    bool step_to_nearby_root() {
        constexpr u64 largest_frame = 96;
        const StackCopy stack = stack_;
        u64 word = 0;
        for (u64 slot = registers_[rsp] + 8; slot < registers_[rsp] + largest_frame && stack.read(slot, word);
             slot += 16) {
            if (!rules_.is_return_site(code_, {word})) continue;
            const CodeRange* range = code_.find({word - 1});
            if (range->module == nullptr || rules_.rule_at({{word - 1}, range}, true).kind != Rule::Kind::root)
                return false;
            registers_[rip] = word;
            registers_[rsp] = slot + 8;
            return true;
        }
        return false;
    }

    [[nodiscard]] std::optional<std::span<const RuntimeAddress>> chain_from(u64 frame_pointer) const {
        return chain_.from(frame_pointer, stack_, snapshot_.is_32_bit);
    }

    LibunwindStepper& libunwind_;
    Registers registers_;
    Chain chain_;
    bool may_be_frameless_ = false;
};

}  // namespace

Ending walk(const Snapshot& snapshot, const CodeMap& code, RuleBook& rules, Memory& memory,
            std::vector<Location>& frames) {
    return OwnWalk(snapshot, code, rules, memory.libunwind, frames).run(memory.method, memory.trails);
}

}  // namespace kprof::unwind::x86_64
