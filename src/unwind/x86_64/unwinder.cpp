#include "unwind/unwinder.hpp"

#include "base/hash_map.hpp"
#include "unwind/x86_64/inference.hpp"
#include "unwind/x86_64/libunwind_step.hpp"
#include "unwind/x86_64/rules.hpp"

namespace kprof::unwind {
namespace {

/// No copy of a stack holds more frames than this.
constexpr size_t most_frames = 8192;
constexpr int unused = -1;
/// perf_event's numbering of registers, in DWARF's terms. The gap is the flags and the segment registers.
constexpr std::array<int, 24> perf_order{rax, rbx,    rcx,    rdx,    rsi,    rdi,    rbp,    rsp,
                                         rip, unused, unused, unused, unused, unused, unused, unused,
                                         r8,  r9,     r10,    r11,    r12,    r13,    r14,    r15};
/// The registers in the kernel's signal frame, which start this far above the stack pointer.
constexpr std::array<Register, 17> signal_order{r8,  r9,  r10, r11, r12, r13, r14, r15, rdi,
                                                rsi, rbp, rbx, rdx, rax, rcx, rsp, rip};
constexpr u64 signal_registers_offset = 40;

Registers registers_of(const Snapshot& snapshot) {
    Registers registers{};
    ByteReader in(snapshot.registers);
    for (size_t bit = 0; bit < perf_order.size() && in.remaining() >= 8; ++bit) {
        if ((snapshot.register_mask >> bit & 1) == 0) continue;
        const u64 value = in.read<u64>();
        if (perf_order[bit] != unused) registers[static_cast<size_t>(perf_order[bit])] = value;
    }
    return registers;
}

Step step_by_offset(const Rule& rule, const StackCopy& stack, Registers& registers) {
    const u64 cfa = registers[rule.base] + static_cast<u64>(i64{rule.offset});
    if (cfa <= registers[rsp] || !stack.read(cfa - 8, registers[rip])) return Step::failed;
    // In an epilogue a slot may lie below the stack pointer, outside the copy; the register has been restored by then.
    for (size_t i = 0; i < callee_saved.size(); ++i) {
        if (rule.saved[i] != 0)
            stack.read(cfa + static_cast<u64>(i64{rule.saved[i]}), registers[static_cast<size_t>(callee_saved[i])]);
    }
    registers[rsp] = cfa;
    return registers[rip] == 0 && rule.kind == Rule::Kind::offset ? Step::root : Step::caller;
}

template <typename Word>
Step step_by_frame_pointer(const StackCopy& stack, Registers& registers) {
    const u64 frame = registers[rbp];
    Word saved_frame = 0;
    Word return_address = 0;
    if (frame < registers[rsp] || frame % sizeof(Word) != 0 || !stack.read(frame, saved_frame) ||
        !stack.read(frame + sizeof(Word), return_address)) {
        return Step::failed;
    }
    registers[rbp] = saved_frame;
    registers[rip] = return_address;
    registers[rsp] = frame + 2 * sizeof(Word);
    return Step::caller;
}

Step step_out_of_signal(const StackCopy& stack, Registers& registers) {
    u64 slot = registers[rsp] + signal_registers_offset;
    for (const Register name : signal_order) {
        if (!stack.read(slot, registers[name])) return Step::failed;
        slot += 8;
    }
    return Step::interrupted;
}

/// Where a walk found its return addresses. The next walk of that stack mostly finds its outer ones in the same places,
/// and fetching those all at once saves waiting for memory at each step.
class Trail {
public:
    void begin(const StackCopy& stack) {
        for (const u64 slot : slots_) {
            if (slot - stack.start < stack.bytes.size()) __builtin_prefetch(stack.bytes.data() + (slot - stack.start));
        }
        for (size_t offset = 0; offset < std::min<size_t>(stack.bytes.size(), 512); offset += 64)
            __builtin_prefetch(stack.bytes.data() + offset);
        slots_.clear();
    }
    void add(u64 slot) { slots_.push_back(slot); }

private:
    std::vector<u64> slots_;
};

WordPair key_of(const CodeRange& range, RuntimeAddress address, bool is_caller) {
    return {address.value - range.bias, pack(range.module->id, is_caller ? 1 : 0)};
}

}  // namespace

struct Unwinder::State {
    Method method = Method::cached_rules;
    WordPairMap<Rule> rules;
    WordPairMap<bool> return_sites;
    LibunwindStepper libunwind;
    /// The last walk of each of a few stacks, told apart by where they lie.
    std::array<Trail, 64> trails;

    const Rule& rule_at(const Location& place, bool is_caller) {
        const WordPair key = key_of(*place.range, place.address, is_caller);
        if (const auto known = rules.find(key); known != rules.end()) return known->second;
        const std::lock_guard lock(place.range->module->mutex);
        return rules.emplace(key, derive_rule(*place.range->module, {key.first}, is_caller)).first->second;
    }

    /// Guesses are accepted only if they lead to something that a call could have left on the stack.
    bool is_return_site(const CodeMap& code, RuntimeAddress address) {
        const CodeRange* range = code.find(address - 1);
        if (range == nullptr) return false;
        if (range->module == nullptr) return true;
        const WordPair key = key_of(*range, address, true);
        if (const auto known = return_sites.find(key); known != return_sites.end()) return known->second;
        const Rule::Kind kind = rule_at({address - 1, range}, true).kind;
        const std::lock_guard lock(range->module->mutex);
        return return_sites[key] = kind == Rule::Kind::signal || kind == Rule::Kind::root ||
                                   follows_call(range->module->binary.file(), {key.first});
    }

    Step guess(const Rule& rule, const CodeMap& code, const StackCopy& stack, Registers& registers) {
        if (rule.kind == Rule::Kind::inferred) {
            Registers caller = registers;
            if (step_by_offset(rule, stack, caller) == Step::caller && is_return_site(code, {caller[rip]})) {
                registers = caller;
                return Step::caller;
            }
        }
        return step_by_frame_pointer<u64>(stack, registers) == Step::caller && is_return_site(code, {registers[rip]})
                   ? Step::caller
                   : Step::failed;
    }

    Step step(const Location& place, bool is_caller, const CodeMap& code, const StackCopy& stack,
              Registers& registers) {
        if (place.range == nullptr || place.range->module == nullptr) return guess({}, code, stack, registers);
        if (method == Method::libunwind_only) return libunwind.step(place, stack, registers);
        const Rule rule = rule_at(place, is_caller);
        switch (rule.kind) {
            case Rule::Kind::offset:
                return step_by_offset(rule, stack, registers);
            case Rule::Kind::signal:
                return step_out_of_signal(stack, registers);
            case Rule::Kind::complex:
                return libunwind.step(place, stack, registers);
            case Rule::Kind::root:
                return Step::root;
            default:
                return guess(rule, code, stack, registers);
        }
    }
};

u64 sampled_registers() {
    u64 mask = 0;
    for (size_t bit = 0; bit < perf_order.size(); ++bit) mask |= perf_order[bit] != unused ? u64{1} << bit : 0;
    return mask;
}

Unwinder::Unwinder(Method method) : state_(std::make_unique<State>()) { state_->method = method; }
Unwinder::Unwinder(Unwinder&&) noexcept = default;
Unwinder::~Unwinder() = default;

bool Unwinder::unwind(const Snapshot& snapshot, const CodeMap& code, std::vector<Location>& frames) {
    Registers registers = registers_of(snapshot);
    const StackCopy stack{registers[rsp], snapshot.stack};
    Trail& trail = state_->trails[mix(stack.start >> 22) % state_->trails.size()];
    trail.begin(stack);
    const CodeRange* range = nullptr;
    bool is_caller = false;
    for (size_t depth = 0; depth < most_frames; ++depth) {
        const RuntimeAddress address{registers[rip] - (is_caller ? 1 : 0)};
        if (range == nullptr || !range->holds(address)) range = code.find(address);
        if (range == nullptr && depth > 0) return false;
        frames.push_back({address, range, registers[rsp]});
        // The entry code of a 32-bit program clears the frame pointer.
        if (snapshot.is_32_bit && depth > 0 && registers[rbp] == 0) return true;
        const Step step = snapshot.is_32_bit ? step_by_frame_pointer<u32>(stack, registers)
                                             : state_->step(frames.back(), is_caller, code, stack, registers);
        if (step == Step::root || step == Step::failed) return step == Step::root;
        // The kernel has a signal handler return to the very start of the code that ends it, which no call precedes.
        if (step == Step::interrupted && is_caller) frames.back().address = address + 1;
        is_caller = step == Step::caller;
        trail.add(registers[rsp] - 8);
    }
    return false;
}

}  // namespace kprof::unwind
