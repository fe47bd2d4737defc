#include "python/dispatcher.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/bpf_calls.hpp"

namespace kprof::python {
namespace {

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

}  // namespace

Dispatcher Dispatcher::create() {
    static const bool is_fatal = is_fatal_to_call_bpf();
    errno = EPERM;
    if (is_fatal) return {};

    Descriptor table = create_bpf_array(BPF_MAP_TYPE_PROG_ARRAY, 1);
    if (!table) return {};

    const std::array<bpf_insn, 6> code{{
        {BPF_LD | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, table.get()},
        {},
        {BPF_ALU64 | BPF_MOV, BPF_REG_3, 0, 0, 0},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_tail_call},
        {BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 1},
        {BPF_JMP | BPF_EXIT},
    }};
    return {std::move(table), load_bpf_program(BPF_PROG_TYPE_PERF_EVENT, code, "kprof_dispatch")};
}

}  // namespace kprof::python
