#include "record/target.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <set>

#include "events/sysfs_events.hpp"
#include "record/process_scan.hpp"

namespace kprof::record {

Descriptor open_cgroup(const Options& options) {
    const std::string& name = options.scope.cgroup;
    if (name.empty()) return {};
    const std::string root = options.roots.sys + "/fs/cgroup/";
    const std::array paths{root + "perf_event/" + name, root + name, root + "unified/" + name, name};
    for (const std::string& path : paths) {
        Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        struct statfs system {};
        if (folder && fstatfs(folder.get(), &system) == 0 &&
            (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC))
            return folder;
    }
    fail("there is no cgroup '{}' under {}; /proc/PID/cgroup names a process's", name, root);
}

bool has_been_removed(const Descriptor& cgroup) {
    return cgroup && faccessat(cgroup.get(), "cgroup.procs", F_OK, 0) != 0 && errno == ENOENT;
}

std::vector<i32> attached_processes(const Options& options) {
    std::set<i32> pids;
    for (const auto* ids : {&options.scope.pids, &options.scope.tids}) {
        for (const i32 id : *ids) pids.insert(process_of(options.roots.proc, id));
    }
    pids.erase(0);
    return {pids.begin(), pids.end()};
}

Diagnostics warn_of_absent_targets(const Options& options) {
    Diagnostics warnings;
    for (const auto* ids : {&options.scope.pids, &options.scope.tids}) {
        for (const i32 id : *ids) {
            if (process_of(options.roots.proc, id) == 0)
                warnings.add(fmt::format("there is no process or thread {}, so the figures are of the others", id));
        }
    }
    return warnings;
}

events::Target target_for(const Options& options, i32 child, const Descriptor& cgroup) {
    const Scope& scope = options.scope;
    events::Target target{.cpus = events::present_cpus(options.roots),
                          .cgroup = cgroup.get(),
                          .delayed = options.delay != 0,
                          .hears_execs_at_once = options.request.wall};
    if (!scope.cpus.empty()) {
        std::erase_if(target.cpus, [&](u32 cpu) { return std::count(scope.cpus.begin(), scope.cpus.end(), cpu) == 0; });
        const std::vector<u32> online = events::online_cpus(options.roots);
        if (std::find_first_of(online.begin(), online.end(), target.cpus.begin(), target.cpus.end()) == online.end())
            fail("none of the CPUs given with -C is online");
    }
    if (scope.is_command()) {
        target.threads = target.tracked_threads = {child};
        target.start_on_exec = true;
    }
    if (!scope.attaches()) return target;

    std::set<i32> threads(scope.tids.begin(), scope.tids.end());
    for (const i32 pid : scope.pids) {
        for (const i32 tid : threads_of(options.roots.proc, pid)) threads.insert(tid);
    }
    for (const i32 pid : attached_processes(options)) {
        for (const i32 tid : threads_of(options.roots.proc, pid)) target.tracked_threads.push_back(tid);
    }
    if (target.tracked_threads.empty())
        fail("there is no process or thread {}", scope.pids.empty() ? scope.tids.front() : scope.pids.front());
    target.threads.assign(threads.begin(), threads.end());
    target.descendants = scope.tids.empty();
    return target;
}

}  // namespace kprof::record
