#include "base/error.hpp"
#include "probes/program.hpp"

namespace kprof::probes {

std::vector<bpf_insn> program_for(const Site& /*site*/, u32 /*number*/, const Outlets& /*outlets*/,
                                  const std::optional<ProcessName>& /*ignored*/) {
    fail("--time-calls works only on x86-64");
}

}  // namespace kprof::probes
