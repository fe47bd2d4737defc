#pragma once

#include "unwind/unwinder.hpp"
#include "unwind/x86_64/steps.hpp"

struct unw_addr_space;

namespace kprof::unwind::x86_64 {

/// Steps over one frame with libunwind, which evaluates any call frame information, slowly.
class LibunwindStepper {
public:
    LibunwindStepper();

    /// `place` is the frame's own, and has a module.
    Step step(const Location& place, const StackCopy& stack, Registers& registers);

private:
    std::unique_ptr<unw_addr_space, void (*)(unw_addr_space*)> space_;
};

}  // namespace kprof::unwind::x86_64
