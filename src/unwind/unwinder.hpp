#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/cut_reason.hpp"
#include "base/hash_map.hpp"
#include "base/processor.hpp"
#include "binary/binary.hpp"
#include "binary/call_frames.hpp"
#include "unwind/rule.hpp"

namespace kprof::unwind {

/// What unwinding needs of one build, shared by every process that maps it and every thread that unwinds.
struct Module {
    Module(u32 number, binary::Binary files) : id(number), binary(std::move(files)) {}

    /// Distinct for each module that an unwinder ever sees.
    const u32 id;
    std::mutex mutex;
    binary::Binary binary;
    std::optional<binary::CallFrames> call_frames;
    /// From when a second thread asks, the rules are kept here too, so that each is derived once. By address, and
    /// whether it is a caller's.
    const void* first_asker = nullptr;
    std::optional<WordPairMap<Rule>> shared_rules;
};

/// The base of whatever the caller keeps for a mapped file, including its module.
struct CodeOwner {};

/// An executable mapping.
struct CodeRange {
    RuntimeAddress start;
    RuntimeAddress end;
    /// A runtime address minus this is an address in the image.
    u64 bias = 0;
    /// Null for generated code and for files that couldn't be read.
    Module* module = nullptr;
    /// Keeps the module alive. Null for generated code.
    std::shared_ptr<CodeOwner> owner;
    /// 0 if that was before the recording.
    u64 mapped_at = 0;

    [[nodiscard]] bool holds(RuntimeAddress address) const { return address - start < end - start; }
};

/// The executable mappings of a process. Copies share what neither has changed, since a process can have tens of
/// thousands, and each sample keeps them as they were.
class CodeMap {
public:
    /// Whatever the new range overlaps is cut away.
    void insert(const CodeRange& range);
    [[nodiscard]] const CodeRange* find(RuntimeAddress address) const;
    [[nodiscard]] std::vector<CodeRange> overlapping(const CodeRange& range) const;
    /// No code lies at or above it.
    [[nodiscard]] RuntimeAddress end() const { return blocks_.empty() ? RuntimeAddress() : blocks_.back().end; }

private:
    using Ranges = std::vector<CodeRange>;
    /// Neighbouring ranges, at least one.
    struct Block {
        RuntimeAddress end;
        std::shared_ptr<Ranges> ranges;
    };

    [[nodiscard]] std::vector<Block>::const_iterator first_ending_after(RuntimeAddress address) const;

    std::vector<Block> blocks_;
};

/// A thread's user-space state, as perf_event copies it.
struct Snapshot {
    u64 register_mask = 0;
    Bytes registers;
    bool is_32_bit = false;
    /// From the stack pointer upwards.
    Bytes stack;
    /// The return addresses that the kernel found by following frame pointers, which also reaches beyond the copy.
    std::span<const RuntimeAddress> chain;
    /// The copy is only for the innermost frames. Where the chain skips callers, it is followed after a gap.
    bool relies_on_chain = false;
    /// Only the stack pointer and the instruction's address are known; the other registers are 0.
    bool lacks_registers = false;
    /// For generated code that is known to keep no frame pointer, how far above the stack pointer its frame ends; else
    /// 0.
    std::function<u64(RuntimeAddress)> generated_frame;
    Processor processor = this_processor;
    /// Where to start, if not at the address in the registers.
    std::optional<RuntimeAddress> instruction;
};

struct Location {
    /// For a caller, within its call instruction.
    RuntimeAddress address;
    /// Null outside every mapping, which only an interrupted frame can be.
    const CodeRange* range = nullptr;
    /// The frame's stack pointer, which places it among an interpreter's frames; 0 where the kernel did the walk.
    u64 stack_address = 0;
    /// Set if its caller is unknown, although the frames go on.
    std::optional<CutReason> gap_above;
};

/// How a walk ended.
struct Ending {
    /// Nothing at a root.
    std::optional<CutReason> cut;
    /// The kernel's chain ran out, which it does both at roots and short of them.
    bool with_chain = false;
    /// A rule led out of the code or off the stack, as it does when the walk began wrongly.
    bool went_astray = false;
};

/// The bytes at the top of a stack that hold the frames in which it mostly differs from the last.
constexpr size_t inner_stack = 512;

/// The registers to ask perf_event for. It is 0 on processors where only frame pointers are followed.
u64 sampled_registers(Processor processor = this_processor);
/// Whether a walk can start from those registers.
bool can_start_from(Processor processor, u64 register_mask);
/// Those registers as perf_event would give them, where only two are known.
std::string registers_with(u64 stack_pointer, RuntimeAddress instruction);

/// Turns registers and stack bytes into callers. Each thread needs its own, since it caches a rule for each address.
class Unwinder {
public:
    /// The slow way is what tests compare the cached rules with.
    enum class Method { cached_rules, libunwind_only };

    explicit Unwinder(Method method = Method::cached_rules);
    Unwinder(Unwinder&&) noexcept;
    ~Unwinder();

    /// Appends the frames, innermost first.
    Ending unwind(const Snapshot& snapshot, const CodeMap& code, std::vector<Location>& frames);
    /// Whether a walk of frame pointers that starts at this instruction skips the function's caller.
    bool skips_caller(const Location& leaf);
    /// That caller's return address, if the snapshot has it in a register. On AArch64 perf samples that one alone.
    std::optional<RuntimeAddress> skipped_caller(const Location& leaf, const Snapshot& snapshot, const CodeMap& code);
    /// Frees what it has learnt of modules that are gone.
    void forget(std::span<const u32> modules);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace kprof::unwind
