#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "collect/collector.hpp"
#include "collect/hot_kernel_code.hpp"
#include "collect/live_kernel.hpp"
#include "events/event_set.hpp"
#include "probes/probes.hpp"
#include "record/argument_reader.hpp"
#include "record/counter_scaler.hpp"
#include "record/reconcile.hpp"
#include "record/record_buffer.hpp"
#include "record/setup.hpp"
#include "record/unsampled_processes.hpp"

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
    ~Recording() override;

    [[nodiscard]] const Setup& setup() const { return setup_; }
    /// Null if no sample is to have Python frames.
    [[nodiscard]] python::Walker* walker() const { return walker_.get(); }
    [[nodiscard]] size_t probe_count() const { return probes_ ? probes_->count() : 0; }
    /// For events that are about to be enabled.
    void connect(const events::EventSet& events);
    /// Samples' times count from its first call, whose Unix time it returns.
    u64 start_clock();

    /// `existing` are the processes to describe from procfs, since no record will.
    void begin_run(const events::EventSet& events, const Run& run, u64 began,
                   std::function<std::vector<i32>()> existing);
    void drain(events::EventSet& events);
    /// Gives what has been drained to the other thread.
    void hand_over() { post_pass(horizon_); }
    /// For right after that: lets the samples so far go on to the sink, scaled if their counters were shared.
    void read_counters_now_and_then(const events::EventSet& events);
    /// The same at once, after a hand-over of its own.
    void release_held_samples(const events::EventSet& events);
    void end_delay();
    /// The events have just been disabled, perhaps before the delay had ended.
    void note_stop(bool has_sampled);
    /// For after CPUs have got new events, having had none since the time `from`.
    void resume(const events::EventSet& events, u64 from);
    /// The events were disabled at the time `end`. What `evidence` says of samples and counters is filled in here.
    void end_run(events::EventSet& events, const Run& run, u64 end, Evidence evidence);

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

    [[nodiscard]] bool has_failed() const { return failed_; }
    /// What stopped the other thread. It must have failed.
    [[nodiscard]] std::string failure() const;
    [[nodiscard]] u64 samples_so_far() const { return samples_; }

private:
    /// Either records from the rings, or something to do once everything before it is done.
    struct Job {
        std::vector<collect::TimedRecord> records;
        u64 horizon = 0;
        Losses losses;
        std::function<void()> action;
    };

    void add(const Sample& sample) override;
    void deliver(const Sample& sample);
    void renamed(FrameId frame) override { sink_.renamed(frame); }

    collect::CollectorOptions collector_options();
    [[nodiscard]] std::vector<collect::EventUse> event_uses() const;
    void set_probes();
    void let_calls_go_first(bool go_first);
    void describe_existing();
    void note_if_exec(Bytes record, const events::Decoder& decoder);
    void warn_of_switches();
    void close_run(Run run, const std::vector<events::EventSet::Totals>& totals, const CounterScaler::Times& times,
                   Evidence evidence);
    void post(Job job);
    void post_pass(u64 horizon);
    void work();
    std::optional<Job> next_job(u64 deadline);
    void perform(Job& job);
    void flush() override;

    const Setup& setup_;
    /// One moment, from which samples' times count, on two clocks.
    u64 epoch_ = 0;
    u64 unix_epoch_ = 0;
    std::unique_ptr<python::Walker> walker_;
    std::optional<probes::Probes> probes_;
    ArgumentReader arguments_;

    // The draining thread's.
    RecordBuffer buffer_;
    Losses losses_before_run_;
    /// The walker's, which the rings have yet to count among their lost samples.
    u64 unreported_overflows_ = 0;
    /// No record that is still in a ring is older.
    u64 horizon_ = 0;
    bool calls_go_first_ = false;
    u64 next_reading_ = 0;
    std::vector<i32> own_threads_;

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
    collect::TimeOrder order_;
    std::function<std::vector<i32>()> existing_;
    Losses losses_of_earlier_runs_;
    /// Of the runs whose times are to be believed.
    u64 sampled_switches_ = 0;
    u64 cpu_time_ = 0;
    u32 stack_bytes_ = setup_.plan.stack_bytes;

    u64 next_flush_ = 0;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Job> jobs_;
    bool busy_ = false;
    bool stopping_ = false;
    std::exception_ptr failure_;
    std::atomic<bool> failed_ = false;
    std::atomic<u64> samples_ = 0;
    std::atomic<i32> other_thread_ = 0;
    std::thread thread_;
};

}  // namespace kprof::record
