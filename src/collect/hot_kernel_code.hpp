#pragma once

#include <set>

#include "binary/disassembler.hpp"
#include "collect/live_kernel.hpp"
#include "kernel/memory.hpp"

namespace kprof::collect {

/// Copies the instructions of hot kernel functions into the profile: the kernel patches its code, and BPF has no file.
class HotKernelCode {
public:
    HotKernelCode(Profile& profile, LiveKernel& kernel, std::string proc)
        : profile_(profile), kernel_(kernel), proc_(std::move(proc)) {}

    void note(const Sample& sample);
    /// Those that have become hot since the last time, unless they can wait for the end.
    void copy_early() { copy(true); }
    void copy_all() { copy(false); }
    void forget_frames() {
        samples_.clear();
        copied_.clear();
    }

private:
    void copy(bool is_early);
    [[nodiscard]] std::vector<RunningCode::Instruction> instructions_of(const binary::Extent& function);
    void look_through_veneer(binary::Instruction& jump);
    [[nodiscard]] std::string without_addresses(std::string_view text);

    Profile& profile_;
    LiveKernel& kernel_;
    std::string proc_;
    /// Opened once it is needed.
    std::optional<kernel::Memory> memory_;
    /// By frame.
    std::vector<u32> samples_;
    std::set<FunctionId> copied_;
    u64 now_ = 0;
};

}  // namespace kprof::collect
