#include "record/setup.hpp"

#include "base/heap.hpp"
#include "base/procfs.hpp"
#include "probes/matching.hpp"
#include "record/named_programs.hpp"
#include "record/supplied_kernel.hpp"
#include "record/target.hpp"
#include "unwind/unwinder.hpp"

namespace kprof::record {

std::string Setup::processes_folder() const { return kprof::processes_folder(options.roots.proc); }

Setup Setup::prepare(Options options) {
    forgo_huge_pages();
    options.request.user_registers = unwind::sampled_registers();
    options.request.user_chains = involves_go(options);
    options.request.samples_whole_cpus = options.scope.is_per_cpu();
    options.request.whole_system = options.scope.is_per_cpu() || !options.request.count_calls.empty();
    if (!options.request.count_calls.empty() && !options.scope.tids.empty())
        fail("--count-calls counts for whole processes; use -p instead of -t");
    if (!options.request.time_calls.empty() && (!options.scope.tids.empty() || !options.scope.cpus.empty()))
        fail("--time-calls follows whole processes on every CPU, so it goes with neither -t nor -C");
    const bool reads_processes =
        options.scope.is_per_cpu() || !options.scope.pids.empty() || !options.scope.tids.empty();
    if (reads_processes && !shows_own_pids(options.roots.proc))
        fail(
            "{} is that of another PID namespace, so running processes can't be described; mount this one's (`unshare "
            "--mount-proc`), or record a command",
            options.roots.proc);
    Setup setup{options, events::negotiate(options.request, options.roots)};
    if (setup.plan.timer_for_wall && (!options.scope.cpus.empty() || !options.scope.cgroup.empty()))
        fail(
            "elapsed time can't be shared out with -C or -G, which see only part of what a thread does; use --off-cpu");
    if (setup.plan.timer_for_wall && !options.scope.tids.empty())
        fail("elapsed time can't be shared out with -t, which leaves out the other threads; use -p, or --off-cpu");
    setup.plan.warnings.add(warn_of_absent_targets(options));
    setup.kernel_names = supply_kernel_names(options, setup.plan);
    setup.guest_names = std::make_shared<symbolize::GuestNames>(options.guests);
    setup.find_timed_sites();
    return setup;
}

void Setup::find_timed_sites() {
    if (!options.request.time_calls.empty())
        timed = probes::find_sites(options.request.time_calls, folder, options.roots);
}

}  // namespace kprof::record
