#include "record/blocked_threads.hpp"

#include "base/text.hpp"
#include "record/cpu_times.hpp"
#include "record/process_scan.hpp"

namespace kprof::record {
namespace {

void copy_user_stack(const std::string& folder, u32 stack_bytes, collect::EarlierWait& wait) {
    // The call's number and arguments, and then these two; or one word if the thread is running.
    const std::string call = read_line(folder + "/syscall");
    const auto words = split(call, ' ');
    if (words.size() < 3) return;
    wait.stack_pointer = parse_unsigned(words[words.size() - 2], 16).value_or(0);
    if (wait.stack_pointer == 0) return;
    wait.instruction = RuntimeAddress{parse_unsigned(words.back(), 16).value_or(0)};
    if (const Descriptor memory = open_regular(folder + "/mem"))
        wait.stack = read_at(memory, wait.stack_pointer, stack_bytes);
    wait.stack_filled = wait.stack.size() == stack_bytes;
}

/// Lines of "[<0>] FUNCTION+OFFSET/SIZE [MODULE]", innermost first. Only root sees more than one function.
std::string kernel_stack(const std::string& folder) {
    if (auto stack = read_file(folder + "/stack"); stack && !stack->empty()) return *stack;
    const std::string function = read_line(folder + "/wchan");
    return function.empty() || function == "0" ? "" : "[<0>] " + function + "+";
}

std::vector<FrameId> kernel_frames(std::string_view stack, collect::LiveKernel& kernel) {
    std::vector<FrameId> frames;
    for (std::string_view line : split(stack, '\n')) {
        next_word(line);
        const std::string_view place = next_word(line);
        frames.push_back(contains(place, "+") ? kernel.named_frame(place.substr(0, place.find('+')), next_word(line))
                                              : kernel.named_frame("", ""));
    }
    return {frames.rbegin(), frames.rend()};
}

}  // namespace

std::vector<collect::EarlierWait> look_at_blocked(const std::string& proc, const std::vector<i32>& threads,
                                                  u32 stack_bytes, collect::LiveKernel& kernel) {
    std::vector<collect::EarlierWait> waits;
    std::vector<std::string> kernel_stacks;
    for (const i32 tid : threads) {
        if (const auto thread = read_thread_times(proc, tid); !thread || !thread->is_blocked) continue;
        const std::string folder = thread_folder(proc, tid);
        collect::EarlierWait& wait = waits.emplace_back();
        wait.task = {process_of(proc, tid), tid};
        copy_user_stack(folder, stack_bytes, wait);
        kernel_stacks.push_back(kernel_stack(folder));
        wait.seen_at = monotonic_time();
    }
    // Naming may have to wait for kallsyms, and the threads wouldn't.
    for (size_t i = 0; i < waits.size(); ++i) waits[i].kernel_frames = kernel_frames(kernel_stacks[i], kernel);
    return waits;
}

}  // namespace kprof::record
