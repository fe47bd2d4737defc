#include "base/bpf_calls.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

namespace kprof {

int call_bpf(int command, bpf_attr& attributes) {
    return static_cast<int>(syscall(SYS_bpf, command, &attributes, sizeof attributes));
}

bpf_attr blank_attributes() {
    bpf_attr attributes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::memset(&attributes, 0, sizeof attributes);
    return attributes;
}

Descriptor create_bpf_array(bpf_map_type type, u32 descriptors) {
    bpf_attr map = blank_attributes();
    map.map_type = type;
    map.key_size = map.value_size = sizeof(u32);
    map.max_entries = descriptors;
    return Descriptor(call_bpf(BPF_MAP_CREATE, map));
}

Descriptor load_bpf_program(bpf_prog_type type, std::span<const bpf_insn> code, std::string_view name) {
    bpf_attr program = blank_attributes();
    program.prog_type = type;
    program.insns = reinterpret_cast<uintptr_t>(code.data());
    program.insn_cnt = static_cast<u32>(code.size());
    program.license = reinterpret_cast<uintptr_t>("Dual MIT/GPL");
    name.copy(program.prog_name, BPF_OBJ_NAME_LEN - 1);
    return Descriptor(call_bpf(BPF_PROG_LOAD, program));
}

}  // namespace kprof
