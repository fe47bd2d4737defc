#include "unwind/unwinder.hpp"

// For processors whose registers kprof doesn't know. Their stacks come from the kernel's frame-pointer walk.
namespace kprof::unwind {

struct Unwinder::State {};

u64 sampled_registers() { return 0; }

std::string registers_with(u64 /*stack_pointer*/, RuntimeAddress /*instruction*/) { return ""; }

Unwinder::Unwinder(Method /*method*/) {}
Unwinder::Unwinder(Unwinder&&) noexcept = default;
Unwinder::~Unwinder() = default;

Ending Unwinder::unwind(const Snapshot& /*snapshot*/, const CodeMap& /*code*/, std::vector<Location>& /*frames*/) {
    return {CutReason::no_unwind_data};
}

bool Unwinder::skips_caller(const Location& /*leaf*/) { return false; }

}  // namespace kprof::unwind
