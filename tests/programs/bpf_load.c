// Loads a BPF socket filter named "burn", and sends itself packets through it for a number of seconds.
#include <linux/bpf.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

enum { turns = 30000 };

int main(int count, char** arguments) {
    const struct bpf_insn code[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = 0, .imm = 0},
        {.code = BPF_ALU64 | BPF_ADD, .dst_reg = 0, .imm = 1},
        {.code = BPF_JMP | BPF_JLT | BPF_K, .dst_reg = 0, .off = -2, .imm = turns},
        {.code = BPF_JMP | BPF_EXIT},
    };
    static union bpf_attr load = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = 4, .prog_name = "burn"};
    load.insns = (unsigned long)code;
    load.license = (unsigned long)"MIT";
    const int program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
    int ends[2];
    if (count < 2 || program < 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) != 0) return 1;
    if (setsockopt(ends[0], SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof program) != 0) return 1;
    char byte = '!';
    if (write(STDOUT_FILENO, &byte, 1) != 1) return 1;
    for (const double end = cpu_seconds() + strtod(arguments[1], NULL); cpu_seconds() < end;) {
        if (write(ends[1], &byte, 1) != 1 || read(ends[0], &byte, 1) != 1) return 1;
    }
    return 0;
}
