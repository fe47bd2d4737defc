#include "events/permissions.hpp"

#include <fmt/ranges.h>
#include <linux/capability.h>
#include <unistd.h>

#include "base/container.hpp"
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
    permissions.in_user_namespace = is_in_user_namespace(roots);
    const u64 capabilities = permissions.in_user_namespace ? 0 : status.number("CapEff", 16).value_or(0);
    const auto has = [capabilities](int capability) { return (capabilities >> capability & 1) != 0; };
    // Debian's level 3 yields only to CAP_SYS_ADMIN.
    permissions.privileged = has(CAP_SYS_ADMIN) || (permissions.paranoid <= 2 && has(CAP_PERFMON));
    permissions.may_lock_memory = has(CAP_IPC_LOCK);
    permissions.may_read_log = has(CAP_SYSLOG);
    permissions.in_container = is_in_container(roots);
    return permissions;
}

std::string Permissions::advise_capabilities(std::initializer_list<std::string_view> names) const {
    if (!in_container || in_user_namespace) return "";
    return fmt::format("start the container with `--cap-add {}`{}", fmt::join(names, " --cap-add "),
                       geteuid() == 0 ? "" : " and run kprof as its root");
}

std::string Permissions::explain(Access wanted, int error) const {
    const int needed = wanted == Access::user_space ? 2 : wanted == Access::kernel ? 1 : 0;
    const std::string_view capability = paranoid > 2 ? "SYS_ADMIN" : "PERFMON";
    // perf_event_paranoid answers EACCES; filters answer EPERM or ENOSYS.
    if (paranoid > needed && !privileged && (error == EACCES || !seccomp)) {
        const std::string other_way = in_container ? advise_capabilities({capability}) : "run kprof with sudo";
        return fmt::format("kernel.perf_event_paranoid is {}; run `sudo sysctl kernel.perf_event_paranoid={}`{}{}{}{}",
                           *paranoid, std::min(needed, 1), in_container ? " on the host" : "",
                           wanted == Access::user_space ? " (2 allows user space only)" : "",
                           other_way.empty() ? "" : ", or ", other_way);
    }
    if (seccomp) {
        return fmt::format(
            "a seccomp filter blocks perf_event_open; start the container with `--cap-add {}`{} or "
            "`--security-opt seccomp=unconfined`, or give the service `SystemCallFilter=perf_event_open`",
            capability, paranoid > 2 ? "" : " (SYS_ADMIN before Docker 23)");
    }
    if (!paranoid || error == ENOSYS) return "this kernel has no perf events; use one built with CONFIG_PERF_EVENTS";
    return fmt::format("the kernel refused ({}), perhaps through SELinux or AppArmor; {}", describe_errno(error),
                       in_container ? "start the container with `--privileged`" : "run kprof with sudo");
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
    const std::string capability = Permissions::read().advise_capabilities({"IPC_LOCK"});
    return advise_sysctl("kernel.perf_event_mlock_kb=16388") + ", or " +
           (capability.empty() ? "raise `ulimit -l`" : capability);
}

std::string hidden_symbols_remedy(const SystemRoots& roots) {
    const Permissions permissions = Permissions::read(roots);
    // Without CAP_SYSLOG, which root lacks in a container, it takes both settings.
    const std::string settings = advise_sysctl(permissions.paranoid > 1 && !permissions.may_read_log
                                                   ? "kernel.kptr_restrict=0 kernel.perf_event_paranoid=1"
                                                   : "kernel.kptr_restrict=0",
                                               roots);
    const bool is_hidden_from_all = read_line(roots.proc + "/sys/kernel/kptr_restrict") == "2";
    const std::string capability = is_hidden_from_all ? "" : permissions.advise_capabilities({"SYSLOG"});
    return capability.empty() ? settings : capability + ", or " + settings;
}

}  // namespace kprof::events
