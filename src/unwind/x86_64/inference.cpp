#include "unwind/x86_64/inference.hpp"

#include <Zydis/Zydis.h>

#include <set>
#include <vector>

namespace kprof::unwind::x86_64 {
namespace {

constexpr std::array<ZydisRegister, callee_saved.size()> saved_names{ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RBX,
                                                                     ZYDIS_REGISTER_R12, ZYDIS_REGISTER_R13,
                                                                     ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15};

/// A value in terms of a register as it was when the sample was taken.
struct Value {
    Register base = rsp;
    i64 offset = 0;
};

struct Instruction {
    ZydisDecodedInstruction info{};
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};

    [[nodiscard]] bool is_register(size_t index, ZydisRegister name) const {
        return operands[index].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[index].reg.value == name;
    }
    [[nodiscard]] bool writes(ZydisRegister name) const {
        return std::any_of(
            operands.begin(), operands.begin() + info.operand_count, [name](const ZydisDecodedOperand& operand) {
                return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                       (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 &&
                       ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value) == name;
            });
    }
};

std::optional<Instruction> decode(Bytes code) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    Instruction instruction;
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction.info, instruction.operands.data())))
        return std::nullopt;
    return instruction;
}

/// What is known of the stack at one instruction, along one path.
class Path {
public:
    LinkAddress next;

    Path(LinkAddress start, bool after_call) : next(start) {
        if (after_call) at_call_ = stack_pointer_;
    }

    void execute(const Instruction& instruction) {
        const auto& [target, source] = std::tie(instruction.operands[0], instruction.operands[1]);
        switch (instruction.info.mnemonic) {
            case ZYDIS_MNEMONIC_CALL:
                if (stack_pointer_ &&
                    (!at_call_ || at_call_->base != stack_pointer_->base || at_call_->offset < stack_pointer_->offset))
                    at_call_ = stack_pointer_;
                return;
            case ZYDIS_MNEMONIC_PUSH:
            case ZYDIS_MNEMONIC_PUSHFQ:
                move_stack(-8);
                return store(stack_pointer_, instruction.is_register(0, ZYDIS_REGISTER_RBP));
            case ZYDIS_MNEMONIC_LEAVE:
                stack_pointer_ = frame_pointer_;
                load(ZYDIS_REGISTER_RBP, stack_pointer_);
                return move_stack(8);
            case ZYDIS_MNEMONIC_POP:
            case ZYDIS_MNEMONIC_POPFQ:
                if (target.type == ZYDIS_OPERAND_TYPE_REGISTER) load(target.reg.value, stack_pointer_);
                return move_stack(8);
            case ZYDIS_MNEMONIC_ADD:
            case ZYDIS_MNEMONIC_SUB:
                if (!instruction.is_register(0, ZYDIS_REGISTER_RSP) || source.type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
                    break;
                return move_stack(instruction.info.mnemonic == ZYDIS_MNEMONIC_ADD ? source.imm.value.s
                                                                                  : -source.imm.value.s);
            case ZYDIS_MNEMONIC_LEA:
                if (assign(instruction, address_of(source))) return;
                break;
            case ZYDIS_MNEMONIC_MOV:
                if (target.type == ZYDIS_OPERAND_TYPE_MEMORY)
                    return store(address_of(target), instruction.is_register(1, ZYDIS_REGISTER_RBP));
                if (source.type == ZYDIS_OPERAND_TYPE_REGISTER && assign(instruction, value_of(source.reg.value)))
                    return;
                if (source.type == ZYDIS_OPERAND_TYPE_MEMORY) load(target.reg.value, address_of(source));
                break;
            default:
                break;
        }
        if (instruction.writes(ZYDIS_REGISTER_RSP)) stack_pointer_.reset();
        if (instruction.writes(ZYDIS_REGISTER_RBP)) frame_pointer_.reset();
    }

    /// The rule, given that the return address is now on top of the stack.
    [[nodiscard]] std::optional<Rule> finish() const {
        constexpr i64 largest_frame = 1 << 16;
        if (!stack_pointer_ || stack_pointer_->offset < 0 || stack_pointer_->offset > largest_frame)
            return std::nullopt;
        Rule rule{Rule::Kind::inferred, stack_pointer_->base, static_cast<i32>(stack_pointer_->offset + 8)};
        // A function that calls has a frame, if only to align the stack.
        rule.doubtful = at_call_ && at_call_->base == rule.base && at_call_->offset >= stack_pointer_->offset;
        for (size_t i = 0; i < restored_.size(); ++i) {
            const std::optional<Value>& slot = restored_[i];
            if (slot && slot->base == rule.base && std::abs(slot->offset - rule.offset) <= INT16_MAX)
                rule.save(i, slot->offset - rule.offset);
        }
        rule.has_frame_pointer = rule.base == rbp || rule.saved[0] == -16;
        return rule;
    }

    /// The rule, given that the path began at the function's start.
    [[nodiscard]] std::optional<Rule> arrive(bool may_use_frame_pointer) const {
        if (may_use_frame_pointer && frame_pointer_ && frame_pointer_->base == rsp && frame_pointer_->offset == -8)
            return Rule{Rule::Kind::inferred, rbp, 16, {-16}, 1};
        if (!stack_pointer_ || stack_pointer_->base != rsp || stack_pointer_->offset > 0 ||
            stack_pointer_->offset < INT16_MIN)
            return std::nullopt;
        Rule rule{.kind = Rule::Kind::inferred,
                  .base = rsp,
                  .offset = static_cast<i32>(8 - stack_pointer_->offset),
                  .has_frame_pointer = false};
        if (frame_pointer_slot_ && !has_first_frame_pointer()) rule.save(0, *frame_pointer_slot_ - 8);
        return rule;
    }

private:
    [[nodiscard]] std::optional<Value> value_of(ZydisRegister name) const {
        return name == ZYDIS_REGISTER_RSP ? stack_pointer_ : name == ZYDIS_REGISTER_RBP ? frame_pointer_ : std::nullopt;
    }
    [[nodiscard]] std::optional<Value> address_of(const ZydisDecodedOperand& memory) const {
        const std::optional<Value> base =
            memory.mem.index == ZYDIS_REGISTER_NONE ? value_of(memory.mem.base) : std::nullopt;
        return base ? std::optional(Value{base->base, base->offset + memory.mem.disp.value}) : std::nullopt;
    }
    bool assign(const Instruction& instruction, std::optional<Value> value) {
        if (instruction.is_register(0, ZYDIS_REGISTER_RSP)) stack_pointer_ = value;
        if (instruction.is_register(0, ZYDIS_REGISTER_RBP)) frame_pointer_ = value;
        return instruction.is_register(0, ZYDIS_REGISTER_RSP) || instruction.is_register(0, ZYDIS_REGISTER_RBP);
    }
    void move_stack(i64 distance) {
        if (stack_pointer_) stack_pointer_->offset += distance;
    }
    [[nodiscard]] bool has_first_frame_pointer() const {
        return frame_pointer_ && frame_pointer_->base == rbp && frame_pointer_->offset == 0;
    }
    void store(std::optional<Value> slot, bool is_frame_pointer) {
        if (is_frame_pointer && has_first_frame_pointer() && slot && slot->base == rsp)
            frame_pointer_slot_ = slot->offset;
        if (slot) written_.emplace(slot->base, slot->offset);
    }
    /// A slot that is written on the way doesn't hold the register yet; the register itself still does.
    void load(ZydisRegister name, std::optional<Value> slot) {
        for (size_t i = 0; i < saved_names.size(); ++i) {
            if (saved_names[i] == name)
                restored_[i] = slot && !written_.contains({slot->base, slot->offset}) ? slot : std::nullopt;
        }
        if (name == ZYDIS_REGISTER_RBP) frame_pointer_.reset();
    }

    std::optional<Value> stack_pointer_ = Value{rsp};
    std::optional<Value> frame_pointer_ = Value{rbp};
    std::optional<i64> frame_pointer_slot_;
    /// The highest that the stack pointer was at a call.
    std::optional<Value> at_call_;
    std::array<std::optional<Value>, callee_saved.size()> restored_;
    std::set<std::pair<Register, i64>> written_;
};

/// Takes the last path past an instruction, and adds the path of a branch. False where it doesn't go on.
bool advance(const Instruction& instruction, std::vector<Path>& paths) {
    Path& path = paths.back();
    const ZydisMnemonic mnemonic = instruction.info.mnemonic;
    const ZydisDecodedOperand& target = instruction.operands[0];
    path.next = path.next + instruction.info.length;
    if (instruction.info.meta.category == ZYDIS_CATEGORY_COND_BR) {
        Path taken = path;
        taken.next = taken.next + target.imm.value.u;
        paths.insert(paths.end() - 1, std::move(taken));
    } else if (mnemonic == ZYDIS_MNEMONIC_JMP && target.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        path.next = path.next + target.imm.value.u;
    } else if (mnemonic == ZYDIS_MNEMONIC_JMP || mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_UD2 ||
               mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_HLT) {
        return false;
    } else {
        path.execute(instruction);
    }
    return true;
}

/// A jump through the GOT is a tail call; any other computed jump may stay in the function.
bool leaves_function(const Instruction& instruction) {
    const ZydisDecodedOperand& target = instruction.operands[0];
    return instruction.info.mnemonic == ZYDIS_MNEMONIC_RET ||
           (instruction.info.mnemonic == ZYDIS_MNEMONIC_JMP && target.type == ZYDIS_OPERAND_TYPE_MEMORY &&
            target.mem.base == ZYDIS_REGISTER_RIP);
}

/// A system call, or a call, with `hlt` straight after it and no branch before it is how assembly ends a thread.
bool ends_thread(Bytes code) {
    bool left = false;
    for (int count = 0; count < 8; ++count) {
        const auto instruction = decode(code);
        if (!instruction) break;
        const ZydisMnemonic mnemonic = instruction->info.mnemonic;
        if (mnemonic == ZYDIS_MNEMONIC_HLT) return left;
        left = mnemonic == ZYDIS_MNEMONIC_SYSCALL || mnemonic == ZYDIS_MNEMONIC_CALL;
        if (!left && instruction->writes(ZYDIS_REGISTER_RIP)) break;
        code.remove_prefix(instruction->info.length);
    }
    return false;
}

}  // namespace

std::optional<Rule> infer_rule(const binary::ElfFile& file, LinkAddress next, bool after_call, LinkAddress end) {
    constexpr size_t most_instructions = 4000;
    constexpr size_t window_size = 1024;
    std::string window = file.read(next, window_size);
    LinkAddress window_start = next;
    if (after_call && next != end && ends_thread(window)) return Rule{Rule::Kind::root};
    std::optional<Rule> doubtful;
    std::set<LinkAddress> visited;
    std::vector<Path> paths;
    if (next != end) paths.emplace_back(next, after_call);
    while (!paths.empty() && visited.size() < most_instructions) {
        Path& path = paths.back();
        if (window.size() < ZYDIS_MAX_INSTRUCTION_LENGTH ||
            path.next - window_start > window.size() - ZYDIS_MAX_INSTRUCTION_LENGTH) {
            window = file.read(window_start = path.next, window_size);
        }
        const auto instruction =
            visited.insert(path.next).second ? decode(Bytes(window).substr(path.next - window_start)) : std::nullopt;
        const auto rule = instruction && leaves_function(*instruction) ? path.finish() : std::nullopt;
        if (rule && !rule->doubtful) return rule;
        if (!doubtful) doubtful = rule;
        const bool goes_on = instruction && advance(*instruction, paths);
        // A jump may lead to the next function, but nothing runs on into it.
        if (!goes_on || (paths.back().next == end && instruction->info.mnemonic != ZYDIS_MNEMONIC_JMP))
            paths.pop_back();
    }
    return doubtful;
}

std::optional<Rule> infer_from_start(const binary::ElfFile& file, LinkAddress start, LinkAddress next, LinkAddress end,
                                     bool may_use_frame_pointer) {
    constexpr u64 largest_function = 1 << 15;
    const std::string code = file.read(start, std::min(end - start, largest_function));
    std::set<LinkAddress> visited;
    for (std::vector<Path> paths{Path(start, false)}; !paths.empty();) {
        Path& path = paths.back();
        if (path.next == next) return path.arrive(may_use_frame_pointer);
        const bool is_new = path.next - start < code.size() && visited.insert(path.next).second;
        const auto instruction = is_new ? decode(Bytes(code).substr(path.next - start)) : std::nullopt;
        if (!instruction || !advance(*instruction, paths)) paths.pop_back();
    }
    return std::nullopt;
}

bool follows_call(const binary::ElfFile& file, LinkAddress address) {
    for (const size_t length : {5U, 6U, 2U, 3U, 7U, 4U, 8U}) {
        const auto instruction = decode(file.read(address - length, length));
        if (instruction && instruction->info.mnemonic == ZYDIS_MNEMONIC_CALL && instruction->info.length == length)
            return true;
    }
    return false;
}

std::optional<LinkAddress> call_target(const binary::ElfFile& file, LinkAddress address) {
    constexpr size_t length = 5;
    const auto call = decode(file.read(address - length, length));
    if (!call || call->info.mnemonic != ZYDIS_MNEMONIC_CALL || call->info.length != length ||
        call->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return std::nullopt;
    return address + call->operands[0].imm.value.u;
}

}  // namespace kprof::unwind::x86_64
