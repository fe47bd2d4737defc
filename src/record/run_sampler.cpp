#include "record/run_sampler.hpp"

#include "base/clock.hpp"
#include "record/process_scan.hpp"
#include "record/target.hpp"

namespace kprof::record {
namespace {

/// Short enough to catch a new process's files while it still lives. Each hand-over finds the other thread's caches
/// cold, so a ring that asks to be drained sooner doesn't cause one.
constexpr u64 handover_interval = 25 * millisecond;

events::Target target_of_run(const Options& options, i32 child, const Descriptor& cgroup, const Run& run,
                             const std::optional<events::Home>& home) {
    events::Target target = target_for(options, child, cgroup);
    target.without_waits = run.lacks_waits;
    target.home = home;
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
      events_(recording.setup().plan, target_of_run(recording.setup().options, child, cgroup_, run, home)),
      run_(run),
      meter_(recording.setup().options, recording.setup().processes_folder(), events_.target(), std::move(usage)) {
    const Options& options = recording.setup().options;
    recording.connect(events_);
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
    recording_.read_counters_now_and_then(events_);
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
