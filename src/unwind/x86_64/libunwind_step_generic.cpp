#include "unwind/x86_64/libunwind_step.hpp"

// Without libunwind, which distributions have only for their own processor, libdw takes these frames.
namespace kprof::unwind::x86_64 {

LibunwindStepper::LibunwindStepper() : space_(nullptr, nullptr) {}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
Step LibunwindStepper::step(const Location& /*place*/, const StackCopy& /*stack*/, Registers& /*registers*/) {
    return Step::failed;
}

}  // namespace kprof::unwind::x86_64
