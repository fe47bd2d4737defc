#include "profile/contexts.hpp"

#include <optional>

#include "base/text.hpp"
#include "profile/profile.hpp"

namespace kprof {
namespace {

/// The context of the function and of all that it calls, if that doesn't depend on its caller.
std::optional<Context> context_begun_by(const Function& function, const Image& image) {
    if (image.kind == ImageKind::guest) return Context::guest;
    if (image.space != Space::kernel) return std::nullopt;
    const std::string_view name = function.name;
    if (starts_with_any(name, {"__do_softirq", "handle_softirqs"})) return Context::softirq;
    // Of x86-64, of that before Linux 5.8, and of AArch64.
    if (starts_with_any(
            name, {"asm_sysvec_", "sysvec_", "__sysvec_", "fred_sysvec_", "asm_common_interrupt", "common_interrupt",
                   "asm_spurious_interrupt", "asm_exc_nmi", "exc_nmi", "do_IRQ", "apic_timer_interrupt",
                   "smp_apic_timer_interrupt", "call_function_interrupt", "call_function_single_interrupt",
                   "reschedule_interrupt", "el1h_64_irq", "el0t_64_irq", "el1_irq", "el0_irq"}))
        return Context::hardirq;
    // On its way out of an interrupt the kernel schedules and delivers signals, which is the task's own work again.
    if (starts_with_any(name, {"irqentry_exit_to_user_mode", "exit_to_user_mode", "prepare_exit_to_usermode",
                               "preempt_schedule_irq", "do_notify_resume", "arch_do_signal", "__schedule"}))
        return Context::task;
    return runs_only_when_idle(name) ? std::optional(Context::idle) : std::nullopt;
}

}  // namespace

bool runs_only_when_idle(std::string_view name) {
    return starts_with_any(name, {"do_idle", "cpu_startup_entry", "default_idle", "cpuidle_enter", "intel_idle",
                                  "mwait_idle", "poll_idle", "acpi_idle_", "cpu_do_idle"}) ||
           name.ends_with("_safe_halt");
}

void assign_contexts(Profile& profile) {
    std::vector<std::optional<Context>> of_functions;
    of_functions.reserve(profile.functions.size());
    for (const Function& function : profile.functions)
        of_functions.push_back(context_begun_by(function, profile.images[function.image]));
    std::vector<std::optional<Context>> of_frames;
    of_frames.reserve(profile.frames.size());
    for (const Frame& frame : profile.frames) of_frames.push_back(of_functions[frame.function]);
    std::vector<Context> of_stacks(profile.stacks.size());
    for (StackId id = 1; id < of_stacks.size(); ++id) {
        const Context outer = of_stacks[profile.stacks[id].caller];
        const Context own = of_frames[profile.leaf(id)].value_or(outer);
        of_stacks[id] = own == Context::task && outer == Context::idle ? outer : own;
    }
    for (Sample& sample : profile.samples) {
        // Only a task can wait, wherever it was preempted.
        const Context context =
            profile.events[sample.event].kind == EventKind::waiting ? Context::task : of_stacks[sample.stack];
        sample.context = context == Context::task && profile.threads[sample.thread].tid == 0 ? Context::idle : context;
    }
}

}  // namespace kprof
