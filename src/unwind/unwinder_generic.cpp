#include "unwind/unwinder.hpp"

// For processors whose registers kprof doesn't know. Their stacks come from the kernel's frame-pointer walk.
namespace kprof::unwind {

struct Unwinder::State {};

u64 sampled_registers() { return 0; }

Unwinder::Unwinder(Method /*method*/) {}
Unwinder::Unwinder(Unwinder&&) noexcept = default;
Unwinder::~Unwinder() = default;

bool Unwinder::unwind(const Snapshot& /*snapshot*/, const CodeMap& /*code*/, std::vector<Location>& /*frames*/) {
    return false;
}

}  // namespace kprof::unwind
