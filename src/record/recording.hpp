#pragma once

#include <atomic>
#include <deque>
#include <functional>

#include "collect/collector.hpp"
#include "collect/hot_kernel_code.hpp"
#include "collect/live_kernel.hpp"
#include "events/event_set.hpp"
#include "probes/probes.hpp"
#include "record/counter_scaler.hpp"
#include "record/intake.hpp"
#include "record/run_accounts.hpp"
#include "record/setup.hpp"
#include "record/unsampled_processes.hpp"
#include "record/worker.hpp"

namespace kprof::record {

struct Summary {
    std::vector<Event> events;
    collect::CollectedCounts counts;

    u64 lost = 0;
    /// The shortest copy of a stack that the rings left room for.
    u32 stack_bytes = 0;
    Diagnostics caveats;
};

/// One profile in the making. The calling thread only copies records out of the rings; a thread of this object's own
/// does everything that can be slow: ordering, unwinding, naming, and feeding the sink.
class Recording : private SampleSink {
public:
    /// `profile` starts as `describe_recording` made it. The sink is flushed once before this returns; from then on,
    /// it and the profile belong to the other thread.
    Recording(const Setup& setup, Profile& profile, SampleSink& sink);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;

    [[nodiscard]] const Setup& setup() const { return setup_; }
    /// Null if no sample is to have Python frames.
    [[nodiscard]] python::Walker* walker() const { return walker_.get(); }
    [[nodiscard]] bool has_counters() const { return has_counters_; }
    [[nodiscard]] size_t probe_count() const { return probes_ ? probes_->count() : 0; }
    /// For events that are about to be enabled.
    void connect(const events::EventSet& events);
    /// Samples' times count from its first call, whose Unix time it returns.
    u64 start_clock();

    /// `existing` are the processes to describe from procfs, since no record will.
    void begin_run(const events::EventSet& events, const Run& run, u64 began,
                   std::function<std::vector<i32>()> existing);
    /// Tells whether there was any record of a process or a mapping.
    bool drain(events::EventSet& events);
    /// Gives what has been drained to the other thread. Samples go on to the sink once it is known for how much of
    /// their time they had a counter, which is read now and then.
    void hand_over(const events::EventSet& events);
    /// The same, and all of them go on at once.
    void release_held_samples(const events::EventSet& events);
    void warn(std::string cause);
    void end_delay();
    /// The events have just been disabled, perhaps before the delay had ended.
    void note_stop(bool has_sampled);
    /// For after CPUs have got new events, having had none since the time `from`.
    void resume(const events::EventSet& events, u64 from);
    /// The events were disabled at the time `end`. What `evidence` says of samples and counters is filled in here.
    void end_run(events::EventSet& events, const Run& run, u64 end, Evidence evidence);

    /// Closes the sink with what came up to the time `end`, which is now, and goes on into an empty profile, whose run
    /// is `next`. The sink is flushed before it gets more. `on_closed` is called by the other thread.
    void next_part(events::EventSet& events, const Run& run, u64 end, Evidence evidence, const Run& next,
                   std::function<void(const Summary&)> on_closed);

    struct Moment {
        /// As samples have it.
        u64 time = 0;
        /// What the recording would warn of if it ended now, besides the profile's own warnings.
        Diagnostics advice;
    };
    /// Has the other thread call `visit` once the sink has all that was drained. That may use the profile.
    void inspect(std::function<void(const Moment&)> visit);
    /// For such a visit, in a recording without waits or counted calls: forgets all other stacks and threads.
    void keep_only(std::deque<Sample>& samples);

    /// Returns once the other thread has done all that it was given, or has failed.
    void wait();
    /// Returns once all that has been drained is with the sink. Throws what stopped the other thread, if anything did.
    void sync();
    /// Closes the sink.
    Summary finish();

    [[nodiscard]] bool has_failed() const { return worker_->has_failed(); }
    /// What stopped the other thread. It must have failed.
    [[nodiscard]] std::string failure() const;
    [[nodiscard]] u64 samples_so_far() const { return samples_; }

private:
    void add(const Sample& sample) override;
    void deliver(const Sample& sample);
    void renamed(FrameId frame) override { sink_.renamed(frame); }

    collect::CollectorOptions collector_options();
    void set_probes();
    void let_calls_go_first(bool go_first);
    void describe_from_procfs(i32 pid);
    void describe_existing();
    void mend_processes();
    Summary close_profile();
    void begin_part(const Run& run, u64 time);
    void post(std::function<void()> action) { worker_->post(std::move(action)); }
    void post_pass(u64 horizon, std::function<void()> then = nullptr);
    void process(const Worker::Pass& pass);
    u64 flush_if_due();
    void flush() override;

    const Setup& setup_;
    /// One moment, from which samples' times count, on two clocks.
    u64 epoch_ = 0;
    u64 unix_epoch_ = 0;
    std::unique_ptr<python::Walker> walker_;
    std::optional<probes::Probes> probes_;
    bool has_counters_;

    // The draining thread's.
    Intake intake_;
    bool calls_go_first_ = false;
    u64 next_reading_ = 0;

    // The other thread's.
    Profile& profile_;
    Interner interner_{profile_};
    SampleSink& sink_;
    collect::LiveImageOpener opener_;
    collect::LiveKernel kernel_;
    collect::HotKernelCode hot_code_;
    /// Only where some event takes a hardware counter.
    std::optional<CounterScaler> scaler_;
    UnsampledProcesses unsampled_;
    collect::Collector collector_;
    std::optional<RunAccounts> accounts_{std::in_place, setup_.plan, profile_, collector_};
    std::function<std::vector<i32>()> existing_;
    u32 stack_bytes_ = setup_.plan.stack_bytes;
    /// What each part starts as.
    Profile blank_;
    Losses losses_so_far_;
    Losses losses_of_earlier_parts_;
    u64 samples_of_earlier_parts_ = 0;
    /// The horizon of the last pass, and of the last that has been flushed.
    u64 processed_until_ = monotonic_time();
    u64 flushed_until_ = 0;
    u64 flushed_at_ = 0;
    bool is_closed_ = false;

    std::atomic<u64> samples_ = 0;
    /// Last, so that it ends first.
    std::optional<Worker> worker_;
};

}  // namespace kprof::record
