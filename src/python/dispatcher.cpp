#include "python/dispatcher.hpp"

#include <linux/bpf.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

namespace kprof::python {
namespace {

/// libbpf would first probe the kernel with programs of its own, at the start of every recording.
Descriptor create_object(bpf_cmd command, const bpf_attr& attributes) {
    return Descriptor(static_cast<int>(syscall(SYS_bpf, command, &attributes, sizeof attributes)));
}

/// A service's filter may answer a system call with death, so a child tries it.
bool is_fatal_to_call_bpf() {
    if (prctl(PR_GET_SECCOMP) == 0) return false;
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(SYS_bpf, BPF_MAP_CREATE, nullptr, 0);
        _exit(0);
    }
    int status = 0;
    return child < 0 || (waitpid(child, &status, 0) == child && WIFSIGNALED(status));
}

bpf_attr blank_attributes() {
    bpf_attr attributes;
    std::memset(&attributes, 0, sizeof attributes);
    return attributes;
}

}  // namespace

Dispatcher Dispatcher::create() {
    static const bool is_fatal = is_fatal_to_call_bpf();
    errno = EPERM;
    if (is_fatal) return {};

    bpf_attr map = blank_attributes();
    map.map_type = BPF_MAP_TYPE_PROG_ARRAY;
    map.key_size = map.value_size = sizeof(u32);
    map.max_entries = 1;
    Descriptor table = create_object(BPF_MAP_CREATE, map);
    if (!table) return {};

    const std::array<bpf_insn, 6> code{{
        {BPF_LD | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, table.get()},
        {},
        {BPF_ALU64 | BPF_MOV, BPF_REG_3, 0, 0, 0},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_tail_call},
        {BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 1},
        {BPF_JMP | BPF_EXIT},
    }};
    bpf_attr program = blank_attributes();
    program.prog_type = BPF_PROG_TYPE_PERF_EVENT;
    program.insns = reinterpret_cast<uintptr_t>(code.data());
    program.insn_cnt = code.size();
    program.license = reinterpret_cast<uintptr_t>("Dual MIT/GPL");
    std::string_view("kprof_dispatch").copy(program.prog_name, BPF_OBJ_NAME_LEN - 1);
    return {std::move(table), create_object(BPF_PROG_LOAD, program)};
}

}  // namespace kprof::python
