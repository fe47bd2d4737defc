#include "doctor/checks.hpp"

#include <unistd.h>

#include "base/container.hpp"
#include "events/event_set.hpp"
#include "events/permissions.hpp"
#include "events/sysfs_events.hpp"
#include "events/traced_calls.hpp"
#include "kernel/kallsyms.hpp"
#include "kernel/vmlinux.hpp"
#include "python/walker.hpp"
#include "unwind/unwinder.hpp"

namespace kprof::doctor {
namespace {

using events::Access;

Finding check_access(std::string subject, Access access, const SystemRoots& roots) {
    const int error = events::try_access(access);
    return {std::move(subject), error == 0, error == 0 ? "" : events::Permissions::read(roots).explain(access, error)};
}

Finding check_kernel_names(const SystemRoots& roots) {
    if (kernel::kallsyms_is_visible(roots.proc)) return {"Kernel names", true};
    const events::Permissions permissions = events::Permissions::read(roots);
    return {"Kernel names", false,
            fmt::format("kallsyms is hidden (kernel.kptr_restrict is {}, kernel.perf_event_paranoid {}); {}, or record "
                        "with -k VMLINUX",
                        read_line(roots.proc + "/sys/kernel/kptr_restrict"), permissions.paranoid.value_or(0),
                        events::hidden_symbols_remedy(roots))};
}

Finding check_counters(const SystemRoots& roots) {
    const std::string obstacle = events::obstacle_to_cycles(roots);
    return {"Hardware counters", obstacle.empty(), obstacle.empty() ? "" : obstacle + "; cpu-clock is sampled instead"};
}

Finding check_buffers(const SystemRoots& roots) {
    Finding finding{"Full-size sample buffers"};
    try {
        const events::Plan plan = events::negotiate({.user_registers = unwind::sampled_registers()}, roots);
        const events::EventSet events(
            plan, {.threads = {getpid()}, .tracked_threads = {getpid()}, .cpus = events::online_cpus(roots)});
        finding.available = !events.rings_are_cramped();
        if (!finding.available)
            finding.note = fmt::format("the locked-memory limit makes them smaller, so {}; {}",
                                       events.stack_bytes() < plan.stack_bytes
                                           ? fmt::format("only {} bytes of each stack are copied", events.stack_bytes())
                                           : "samples may be lost at high rates",
                                       events::locked_memory_remedy());
    } catch (const Error& error) {
        finding.note = error.what();
    }
    return finding;
}

Finding check_call_counts(const SystemRoots& roots) {
    Finding finding{"Call counts (--count-calls)"};
    try {
        events::call_counting_event({"*"}, roots);
        finding.available = events::try_access(Access::whole_system) == 0;
        if (!finding.available) finding.note = events::Permissions::read(roots).explain(Access::whole_system, EACCES);
    } catch (const Error& error) {
        finding.note = error.what();
    }
    return finding;
}

Finding check_python() {
    python::Walker walker;
    walker.load();
    const std::optional<Diagnostic> obstacle = walker.obstacle();
    return {"Python functions", !obstacle, obstacle ? python::with_way_around(*obstacle).sentence() : ""};
}

Finding check_vmlinux(const SystemRoots& roots) {
    const auto running = kernel::Identity::running(roots);
    binary::Finder finder({});
    const auto file = finder.find(kernel::wanted_vmlinux(running, finder.options().debug_root), binary::Need::dwarf);
    return {"Kernel source lines", file != nullptr,
            file ? file->path()
                 : fmt::format("they need the debug vmlinux, but no reboot: install {}{}", running.debug_package(),
                               is_in_container(roots)
                                   ? " on the host, and start the container with `-v "
                                     "/usr/lib/debug/boot:/usr/lib/debug/boot:ro` or wherever that has it"
                                   : "")};
}

}  // namespace

std::vector<Finding> diagnose(const SystemRoots& roots) {
    std::vector<Finding> findings{check_access("Your own programs", Access::user_space, roots),
                                  check_access("Kernel time and --off-cpu", Access::kernel, roots),
                                  check_access("The whole system (-a)", Access::whole_system, roots),
                                  check_kernel_names(roots)};
    if (findings.front().available) {
        findings.push_back(check_counters(roots));
        findings.push_back(check_buffers(roots));
    }
    findings.push_back(check_python());
    findings.push_back(check_call_counts(roots));
    findings.push_back(check_vmlinux(roots));
    return findings;
}

}  // namespace kprof::doctor
