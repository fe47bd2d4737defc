#include "kernel/bpf.hpp"

#include "base/bpf_calls.hpp"
#include "base/clock.hpp"

namespace kprof::kernel {
namespace {

void add_functions(u32 program, std::map<u64, BpfFunction>& functions) {
    constexpr u32 most_functions = 256;
    bpf_attr by_id = blank_attributes();
    by_id.prog_id = program;
    const Descriptor descriptor(call_bpf(BPF_PROG_GET_FD_BY_ID, by_id));
    std::array<u64, most_functions> starts{};
    std::array<u32, most_functions> lengths{};
    bpf_prog_info info{};
    info.nr_jited_ksyms = info.nr_jited_func_lens = most_functions;
    info.jited_ksyms = reinterpret_cast<uintptr_t>(starts.data());
    info.jited_func_lens = reinterpret_cast<uintptr_t>(lengths.data());
    bpf_attr query = blank_attributes();
    query.info = {static_cast<u32>(descriptor.get()), sizeof info, reinterpret_cast<uintptr_t>(&info)};
    if (!descriptor || call_bpf(BPF_OBJ_GET_INFO_BY_FD, query) != 0) return;
    const u64 now = read_clock(CLOCK_BOOTTIME);
    for (size_t i = 0; i < most_functions && starts[i] != 0; ++i)
        functions[starts[i]] = {lengths[i], now - std::min<u64>(now, info.load_time)};
}

}  // namespace

std::map<u64, BpfFunction> bpf_functions() {
    std::map<u64, BpfFunction> functions;
    for (bpf_attr cursor = blank_attributes(); call_bpf(BPF_PROG_GET_NEXT_ID, cursor) == 0;) {
        add_functions(cursor.next_id, functions);
        cursor.start_id = std::exchange(cursor.next_id, 0);
    }
    return functions;
}

}  // namespace kprof::kernel
