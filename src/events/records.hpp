#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/bytes.hpp"

/// The kernel's records, decoded. Their views point into the raw record.
namespace kprof::events {

enum class Mode : u8 { unknown, kernel, user, guest_kernel, guest_user, other };

struct Task {
    i32 pid = -1;
    i32 tid = -1;
};

/// A counter that was read along with a sample.
struct CounterValue {
    u64 id = 0;
    u64 value = 0;
};

struct SampleRecord {
    size_t event = 0;
    Task task;
    u32 cpu = ~u32{0};
    Mode mode = Mode::unknown;
    RuntimeAddress ip;
    u64 period = 1;
    std::vector<CounterValue> counters;
    /// 64-bit words, with the kernel's context markers.
    Bytes callchain;
    Bytes raw;
    /// A PERF_SAMPLE_REGS_ABI value.
    u64 register_abi = 0;
    Bytes registers;
    /// The valid part of the copy.
    Bytes stack;
    /// The stack went on beyond the copy, or may have.
    bool stack_filled = false;
    Bytes after_stack;
    /// 0 unless the layout has it.
    u64 link_register = 0;

    [[nodiscard]] bool is_in_guest() const { return mode == Mode::guest_kernel || mode == Mode::guest_user; }
};

struct MapRecord {
    Task task;
    Mode mode = Mode::user;
    RuntimeAddress start;
    u64 size = 0;
    FileOffset offset;
    bool executable = true;
    /// At most one of these is known.
    u64 inode = 0;
    std::string build_id;
    std::string path;
    /// Describes a mapping that was there already.
    bool synthetic = false;
};

struct CommRecord {
    Task task;
    std::string name;
    bool exec = false;
};

struct ForkRecord {
    Task task;
    Task parent;
    /// Describes a process that was there already, whose mappings are listed separately.
    bool synthetic = false;
};

struct ExitRecord {
    Task task;
};

struct LostRecord {
    u64 count = 0;
    /// perf's closing sum, which repeats what earlier records said.
    bool is_total = false;
    /// The processor dropped them, so no larger ring would help.
    bool is_in_hardware = false;
};

struct ThrottleRecord {
    /// Of one copy of the event.
    u64 stream = 0;
    bool ends = false;
};

struct SwitchRecord {
    Task task;
    bool out = false;
    bool preempted = false;
};

/// Generated kernel code, such as a BPF program, has come or gone.
struct KernelSymbolRecord {
    RuntimeAddress start;
    u64 size = 0;
    bool removed = false;
    std::string name;
};

/// The user part of the callchains of a thread's samples, which the kernel put off until it returned to user space.
struct DeferredChainRecord {
    Task task;
    u64 cookie = 0;
    Bytes callchain;
};

/// Not the kernel's own: records of switches or exits may be missing from this one's time on.
struct GapRecord {
    u64 until = 0;
    /// It is those of timed calls instead.
    bool is_of_calls = false;
};

using Record = std::variant<std::monostate, SampleRecord, MapRecord, CommRecord, ForkRecord, ExitRecord, LostRecord,
                            ThrottleRecord, SwitchRecord, KernelSymbolRecord, DeferredChainRecord, GapRecord>;

}  // namespace kprof::events
