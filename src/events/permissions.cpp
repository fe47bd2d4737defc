#include "events/permissions.hpp"

#include <linux/capability.h>

#include "base/file.hpp"
#include "base/procfs.hpp"
#include "base/text.hpp"
#include "events/attributes.hpp"
#include "events/sysfs_events.hpp"

namespace kprof::events {

Permissions Permissions::read(const SystemRoots& roots) {
    Permissions permissions;
    if (const auto level = parse_real(read_line(roots.proc + "/sys/kernel/perf_event_paranoid")))
        permissions.paranoid = static_cast<int>(*level);
    const ProcessStatus status(roots.proc + "/self");
    permissions.seccomp = status.number("Seccomp").value_or(0) != 0;
    // Debian's level 3 yields only to CAP_SYS_ADMIN.
    const u64 enough = u64{1} << CAP_SYS_ADMIN | (permissions.paranoid > 2 ? 0 : u64{1} << CAP_PERFMON);
    permissions.privileged = (status.number("CapEff", 16).value_or(0) & enough) != 0;
    // Capabilities within a user namespace don't count.
    const std::string users = read_line(roots.proc + "/self/uid_map");
    if (!users.empty() && !users.ends_with("4294967295")) permissions.privileged = false;
    return permissions;
}

std::string Permissions::explain(Access wanted, int error) const {
    const int needed = wanted == Access::user_space ? 2 : wanted == Access::kernel ? 1 : 0;
    // perf_event_paranoid answers EACCES; filters answer EPERM or ENOSYS.
    if (paranoid > needed && !privileged && (error == EACCES || !seccomp)) {
        const std::string command = fmt::format("`sudo sysctl kernel.perf_event_paranoid={}`", std::min(needed, 1));
        return fmt::format("kernel.perf_event_paranoid is {}; run {}{}, or run kprof with sudo", *paranoid, command,
                           wanted == Access::user_space ? " (2 allows user space only)" : "");
    }
    if (seccomp) {
        return "a seccomp filter blocks perf_event_open; start the container with `--cap-add PERFMON` or "
               "`--security-opt seccomp=unconfined`, or give the service `SystemCallFilter=perf_event_open`";
    }
    if (!paranoid || error == ENOSYS) return "this kernel has no perf events; use one built with CONFIG_PERF_EVENTS";
    return fmt::format("the kernel refused ({}), perhaps through SELinux or AppArmor; run kprof with sudo",
                       describe_errno(error));
}

int try_access(Access access) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.disabled = 1;
    attributes.exclude_kernel = access == Access::user_space ? 1 : 0;
    const bool system = access == Access::whole_system;
    return open_event(attributes, system ? -1 : 0, system ? static_cast<int>(online_cpus({}).front()) : -1) ? 0 : errno;
}

std::string locked_memory_remedy() {
    return "run `sudo sysctl kernel.perf_event_mlock_kb=16388`, or raise `ulimit -l`";
}

}  // namespace kprof::events
