#include "record/run_sampler.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <set>

#include "base/clock.hpp"
#include "events/sysfs_events.hpp"
#include "record/process_scan.hpp"

namespace kprof::record {
namespace {

/// Short enough to catch a new process's files while it still lives. Each hand-over finds the other thread's caches
/// cold, so a ring that asks to be drained sooner doesn't cause one.
constexpr u64 handover_interval = 25 * millisecond;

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

std::vector<i32> attached_processes(const Options& options) {
    std::set<i32> pids;
    for (const auto* ids : {&options.scope.pids, &options.scope.tids}) {
        for (const i32 id : *ids) pids.insert(process_of(options.roots.proc, id));
    }
    pids.erase(0);
    return {pids.begin(), pids.end()};
}

events::Target target_for(const Options& options, i32 child, const Descriptor& cgroup, const Run& run,
                          const std::optional<events::Home>& home) {
    const Scope& scope = options.scope;
    events::Target target{.cpus = events::present_cpus(options.roots),
                          .cgroup = cgroup.get(),
                          .delayed = options.delay != 0,
                          .without_waits = run.lacks_waits,
                          .hears_execs_at_once = options.request.wall,
                          .home = home};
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

/// Samples in a second of CPU time; 0 if some event has no frequency.
u64 rate_of(const events::Plan& plan) {
    u64 rate = 0;
    for (const events::EventSpec& spec : plan.events) {
        if (spec.has_samples() && spec.frequency == 0) return 0;
        rate += spec.frequency;
    }
    return rate;
}

}  // namespace

RunSampler::RunSampler(Recording& recording, i32 child, const Run& run, Meter::CommandUsage usage,
                       const std::optional<events::Home>& home)
    : recording_(recording),
      cgroup_(open_cgroup(recording.setup().options)),
      events_(recording.setup().plan, target_for(recording.setup().options, child, cgroup_, run, home)),
      run_(run),
      meter_(recording.setup().options, recording.setup().processes_folder(), events_.target(), std::move(usage)) {
    const Options& options = recording.setup().options;
    if (options.delay == 0) meter_.start();
    run_.epoch = recording.start_clock();
    events_.enable();
    started_ = monotonic_time();
    if (options.delay != 0) end_of_delay_ = started_ + options.delay;
    run_.unix_start = unix_time();
    if (options.scope.is_command() && run.manner == Run::Manner::alone)
        sleep_watch_.emplace(recording.setup().processes_folder(), child, rate_of(recording.setup().plan),
                             recording.samples_so_far());
    // Read after enabling, so that no mapping falls between the list and the records.
    recording_.begin_run(events_, run_, started_, [&options] {
        return options.scope.is_per_cpu() ? all_processes(options.roots.proc) : attached_processes(options);
    });
}

void RunSampler::pump_all(const std::vector<RunSampler*>& samplers, const std::vector<int>& others) {
    std::vector<pollfd> entries;
    u64 due = monotonic_time() + handover_interval;
    for (const RunSampler* sampler : samplers) {
        for (const pollfd& entry : sampler->events_.poll_entries()) entries.push_back(entry);
        due = std::min({due, sampler->next_handover_, sampler->end_of_delay_.value_or(due)});
    }
    for (const int other : others) entries.push_back({other, POLLIN, 0});
    const u64 wait = due - std::min(due, monotonic_time());
    poll(entries.data(), entries.size(), static_cast<int>((wait + millisecond - 1) / millisecond));
    for (RunSampler* sampler : samplers) sampler->attend(entries);
}

void RunSampler::attend(const std::vector<pollfd>& polled) {
    if (end_of_delay_ && monotonic_time() >= *end_of_delay_) {
        meter_.start();
        recording_.end_delay();
        events_.enable_delayed();
        end_of_delay_.reset();
    }
    events_.note_hangups(polled);
    if (const auto missing_from = stopped_ ? std::nullopt : hotplug_.look_now_and_then()) {
        python_.renew();
        recording_.resume(events_, *missing_from);
    }
    recording_.drain(events_);
    if (monotonic_time() < next_handover_) return;
    recording_.hand_over();
    meter_.look();
    if (sleep_watch_ && !stopped_) sleep_watch_->look_now_and_then(recording_.samples_so_far());
    next_handover_ = monotonic_time() + handover_interval;
}

void RunSampler::stop() {
    if (std::exchange(stopped_, true)) return;
    run_.duration = monotonic_time() - started_;
    if (sleep_watch_) run_.absence = sleep_watch_->verdict();
    end_of_delay_.reset();
    events_.disable();
    evidence_ = meter_.stop(hotplug_);
    recording_.note_stop(evidence_.duration != 0);
}

void RunSampler::finish() {
    stop();
    recording_.end_run(events_, run_, started_ + run_.duration, evidence_);
}

}  // namespace kprof::record
