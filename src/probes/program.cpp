#include "probes/program.hpp"

#include <cstddef>

#include "base/error.hpp"
#include "base/processor.hpp"

namespace kprof::probes {
namespace {

/// Positions among the probed code's registers, which the kernel lays out as for ptrace.
struct RegisterPlaces {
    size_t stack_pointer = 0;
    size_t goroutine = 0;
    /// Nothing where a call pushes its return address.
    std::optional<size_t> return_address;
};
constexpr RegisterPlaces places =
    this_processor == Processor::aarch64 ? RegisterPlaces{31, 28, 30} : RegisterPlaces{19, 1};

/// Register 6 keeps those registers. The hit is on the stack.
class Assembler {
public:
    std::vector<bpf_insn> code{{BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_6, BPF_REG_1, 0, 0}};

    void leave_if_in(const ProcessName& process) {
        load_word(BPF_REG_1, process.device);
        load_word(BPF_REG_2, process.inode);
        point(BPF_REG_3, scratch);
        set(BPF_REG_4, sizeof(bpf_pidns_info));
        call(BPF_FUNC_get_ns_current_pid_tgid);
        add(BPF_LDX | BPF_MEM | BPF_W, BPF_REG_1, BPF_REG_10, scratch + offsetof(bpf_pidns_info, tgid));
        leave_if_equal(BPF_REG_1, process.pid);
    }

    void fill_in_hit(const Site& site, u32 number) {
        call(BPF_FUNC_ktime_get_ns);
        store(offsetof(Hit, time), BPF_REG_0);
        add(BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, hit + offsetof(Hit, site), static_cast<i32>(number));
        load_register(BPF_REG_7, places.stack_pointer);
        // The return has taken its address off the stack.
        if (site.is_after_return && !places.return_address) add(BPF_ALU64 | BPF_SUB, BPF_REG_7, 0, 0, 8);
        add(BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, hit + offsetof(Hit, caller));
        if (!site.file.empty()) note_caller();
        set(BPF_REG_8, 0);
        if (site.is_in_go) count_from_top_of_goroutines_stack();
        store(offsetof(Hit, goroutine), BPF_REG_8);
        store(offsetof(Hit, stack), BPF_REG_7);
    }

    /// Leaves if that works.
    void write_to(int outlet) {
        add(BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_6);
        load_word(BPF_REG_2, static_cast<u64>(outlet), BPF_PSEUDO_MAP_FD);
        load_word(BPF_REG_3, BPF_F_CURRENT_CPU);
        point(BPF_REG_4, hit);
        set(BPF_REG_5, sizeof(Hit));
        call(BPF_FUNC_perf_event_output);
        leave_if_equal(BPF_REG_0, 0);
    }

    /// With 0, so that the probe's own event takes no sample.
    void leave() {
        set(BPF_REG_0, 0);
        add(BPF_JMP | BPF_EXIT);
    }

private:
    // From the top of the program's stack, modulo 2^64.
    static constexpr size_t hit = -size_t{40};
    static constexpr size_t scratch = hit - 8;

    void note_caller() {
        if (!places.return_address) return read_word(hit + offsetof(Hit, caller), BPF_REG_7, 0);
        load_register(BPF_REG_1, *places.return_address);
        store(offsetof(Hit, caller), BPF_REG_1);
    }

    void count_from_top_of_goroutines_stack() {
        constexpr i32 top_in_goroutine = 8;
        load_register(BPF_REG_8, places.goroutine);
        read_word(scratch, BPF_REG_8, top_in_goroutine);
        add(BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_10, scratch);
        add(BPF_ALU64 | BPF_SUB | BPF_X, BPF_REG_7, BPF_REG_1);
    }

    void read_word(size_t place, int base, i32 distance) {
        point(BPF_REG_1, place);
        set(BPF_REG_2, 8);
        add(BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_3, base);
        add(BPF_ALU64 | BPF_ADD, BPF_REG_3, 0, 0, distance);
        call(BPF_FUNC_probe_read_user);
    }

    void add(int operation, int target = 0, int source = 0, size_t offset = 0, i32 value = 0) {
        code.push_back({static_cast<u8>(operation), static_cast<u8>(target & 15), static_cast<u8>(source & 15),
                        static_cast<__s16>(offset), value});
    }
    void load_register(int target, size_t place) { add(BPF_LDX | BPF_MEM | BPF_DW, target, BPF_REG_6, place * 8); }
    void set(int target, i32 value) { add(BPF_ALU64 | BPF_MOV, target, 0, 0, value); }
    void call(bpf_func_id helper) { add(BPF_JMP | BPF_CALL, 0, 0, 0, helper); }
    void store(size_t field, int source) { add(BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, source, hit + field); }
    void load_word(int target, u64 value, int meaning = 0) {
        add(BPF_LD | BPF_DW, target, meaning, 0, static_cast<i32>(value));
        add(0, 0, 0, 0, static_cast<i32>(value >> 32));
    }
    void point(int target, size_t place) {
        add(BPF_ALU64 | BPF_MOV | BPF_X, target, BPF_REG_10);
        add(BPF_ALU64 | BPF_ADD, target, 0, 0, static_cast<i32>(place));
    }
    void leave_if_equal(int tested, i32 value) {
        add(BPF_JMP | BPF_JNE, tested, 0, 2, value);
        leave();
    }
};

}  // namespace

std::vector<bpf_insn> program_for(const Site& site, u32 number, const Outlets& outlets,
                                  const std::optional<ProcessName>& ignored) {
    if (this_processor == Processor::other) fail("--time-calls works only on x86-64 and AArch64");
    Assembler program;
    if (ignored) program.leave_if_in(*ignored);
    program.fill_in_hit(site, number);
    if (site.ends_calls()) program.write_to(outlets.with_stacks);
    program.write_to(outlets.brief);
    program.leave();
    return program.code;
}

}  // namespace kprof::probes
