#include "record/run_sampler.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "record/process_scan.hpp"
#include "record/target.hpp"

namespace kprof::record {
namespace {

/// Short enough to catch a new process's files while it still lives. Each hand-over finds the other thread's caches
/// cold, so a ring that asks to be drained sooner doesn't cause one.
constexpr u64 handover_interval = 25 * millisecond;
/// As long as the samples may wait to be written.
constexpr u64 doze_interval = 750 * millisecond;
/// A new process goes on mapping code for a while, or may load a module.
constexpr u64 alert_after_news = 250 * millisecond;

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
    last_news_ = started_ = monotonic_time();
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

void RunSampler::let_doze() {
    if (recording_.setup().options.scope.is_per_cpu()) bell_entries_ = doorbell_.emplace().poll_entries();
}

bool RunSampler::is_dozing() const {
    return !stopped_ && !bell_entries_.empty() && last_handover_ > last_news_ + alert_after_news;
}

u64 RunSampler::next_duty() const {
    // A counter's samples may wait for two readings of it.
    const u64 doze = recording_.has_counters() ? doze_interval / 2 : doze_interval;
    const u64 handover = last_handover_ + (is_dozing() ? doze : handover_interval);
    return std::min({handover, end_of_delay_.value_or(handover), wake_by_});
}

void RunSampler::pump_all(const std::vector<RunSampler*>& samplers, const std::vector<int>& others) {
    std::vector<pollfd> entries;
    u64 due = samplers.empty() ? monotonic_time() + handover_interval : ~u64{0};
    for (const RunSampler* sampler : samplers) {
        for (const pollfd& entry : sampler->events_.poll_entries()) entries.push_back(entry);
        if (sampler->is_dozing())
            entries.insert(entries.end(), sampler->bell_entries_.begin(), sampler->bell_entries_.end());
        due = std::min(due, sampler->next_duty());
    }
    for (const int other : others) entries.push_back({other, POLLIN, 0});
    const u64 wait = due - std::min(due, monotonic_time());
    poll(entries.data(), entries.size(), static_cast<int>((wait + millisecond - 1) / millisecond));
    for (RunSampler* sampler : samplers) sampler->attend(entries);
}

void RunSampler::follow_cgroup() {
    const Options& options = recording_.setup().options;
    recording_.warn("the cgroup was removed; any that took its name was recorded too, but for its first moments");
    meter_.forget_usage();
    const u64 now = monotonic_time();
    try {
        // The events know it by its number.
        dup3(open_cgroup(options).get(), cgroup_.get(), O_CLOEXEC);
        hotplug_.reopen_all();
    } catch (const Error&) {
        if (has_been_removed(cgroup_)) return;
        throw;
    }
    python_.renew();
    recording_.resume(events_, now);
}

void RunSampler::attend(const std::vector<pollfd>& polled) {
    if (end_of_delay_ && monotonic_time() >= *end_of_delay_) {
        meter_.start();
        recording_.end_delay();
        events_.enable_delayed();
        end_of_delay_.reset();
    }
    wake_by_ = ~u64{0};
    events_.note_hangups(polled);
    if (const auto missing_from = stopped_ ? std::nullopt : hotplug_.look_now_and_then()) {
        python_.renew();
        recording_.resume(events_, *missing_from);
    }
    if (recording_.drain(events_)) last_news_ = monotonic_time();
    if (monotonic_time() < last_handover_ + handover_interval) return;
    if (!stopped_ && has_been_removed(cgroup_)) follow_cgroup();
    recording_.hand_over(events_);
    meter_.look();
    if (sleep_watch_ && !stopped_) sleep_watch_->look_now_and_then(recording_.samples_so_far());
    last_handover_ = monotonic_time();
}

void RunSampler::next_part(std::function<void(const Summary&)> on_closed) {
    const u64 now = monotonic_time();
    Run ended = std::exchange(run_, {});
    ended.duration = now - std::exchange(started_, now);
    // Parts follow one another exactly, unless the clock has been set or the machine has slept.
    const u64 following = ended.unix_start + ended.duration;
    const u64 by_clock = unix_time();
    run_.epoch = run_.unix_start = by_clock - following + 50 * millisecond < 100 * millisecond ? following : by_clock;
    recording_.next_part(events_, ended, now, meter_.take_evidence(hotplug_), run_, std::move(on_closed));
}

void RunSampler::stop() {
    if (std::exchange(stopped_, true)) return;
    run_.duration = monotonic_time() - started_;
    if (sleep_watch_) run_.absence = sleep_watch_->verdict();
    end_of_delay_.reset();
    events_.disable();
    evidence_ = meter_.take_evidence(hotplug_);
    recording_.note_stop(evidence_.duration != 0);
}

void RunSampler::finish() {
    stop();
    recording_.end_run(events_, run_, started_ + run_.duration, evidence_);
}

}  // namespace kprof::record
