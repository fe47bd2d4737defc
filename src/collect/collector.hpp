#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "collect/processes.hpp"
#include "collect/stack_builder.hpp"
#include "collect/time_order.hpp"
#include "events/decoder.hpp"
#include "events/event_spec.hpp"

namespace kprof::collect {

/// What to make of the samples of one of the decoder's events.
struct EventUse {
    events::Role role = events::Role::sampling;
    EventId event = 0;
    bool expects_user_frames = true;
};

struct CollectorOptions {
    StackBuilder::Options stacks;
    /// Empty if the processes aren't running here and now.
    std::string proc;
    /// Where to look for the perf maps of processes that aren't; empty for nowhere.
    std::string perf_map_folder;
    /// The samples come from this kind of processor, so their stack copies can be unwound.
    bool can_unwind = true;
    /// Calls are traced on whole CPUs, and count only for the processes that the other records tell of.
    bool calls_of_known_tasks_only = false;
};

struct CollectedCounts {
    u64 samples = 0;
    u64 cut = 0;
    /// Of those, the ones whose stack went on beyond the copy.
    u64 too_deep = 0;
    /// For each event, in the current run.
    std::vector<double> weights;
};

/// Turns the kernel's records into a profile's samples, whether they come from a ring or from perf.data.
class Collector {
public:
    Collector(Profile& profile, Interner& interner, SampleSink& sink, ImageOpener& opener, KernelFrames& kernel,
              CollectorOptions options);

    /// Forgets the processes of earlier runs. Samples are timed from `epoch`, or from the first of them if that is 0.
    void begin_run(RunId run, const events::Decoder& decoder, std::vector<EventUse> uses, u64 epoch);
    /// `records` are in time order. Unwinding spreads over threads when there are many.
    void process(std::span<const TimedRecord> records);
    /// Also for a record that was made up rather than read.
    void apply(events::Record record, u64 time, const events::StackLoan* stack = nullptr);
    /// Hands on what is only known in hindsight: sums of calls, and names of generated code.
    void settle();
    /// Threads that are still blocked are charged up to `time`.
    void end_run(u64 time);
    /// Adds the warnings that concern the whole recording.
    void finish();

    [[nodiscard]] const CollectedCounts& counts() const { return counts_; }

private:
    struct PendingSwitch {
        size_t position = 0;
        events::SwitchRecord record;
        u64 time = 0;
    };
    struct Blocked {
        Sample sample;
        u64 since = 0;
        bool cut = false;
    };

    void queue(events::SampleRecord&& record, u64 time, const events::StackLoan* stack);
    void count_call(const events::SampleRecord& record, u64 time);
    void map(const events::MapRecord& mapping, u64 time);
    runtimes::JitProcess& jit_of(const events::Task& task);
    void unwind(PendingSample& pending, unwind::Unwinder& unwinder) const;
    void unwind_pending();
    void flush_pending();
    void emit(PendingSample& pending);
    void deliver(const Sample& sample, bool cut);
    void switch_task(const events::SwitchRecord& record, u64 time);
    [[nodiscard]] u64 since_epoch(u64 time) const;

    Profile& profile_;
    Interner& interner_;
    SampleSink& sink_;
    ImageOpener& opener_;
    KernelFrames& kernel_;
    CollectorOptions options_;
    UserImages images_;
    Processes processes_;
    StackBuilder stacks_;
    std::vector<unwind::Unwinder> unwinders_;

    events::Decoder decoder_;
    std::vector<EventUse> uses_;
    RunId run_ = 0;
    u64 epoch_ = 0;
    u64 latest_time_ = 0;

    /// Only the first `pending_count_` are in use; the others keep their memory.
    std::vector<PendingSample> pending_;
    size_t pending_count_ = 0;
    std::vector<PendingSwitch> switches_;
    std::unordered_map<i32, Blocked> blocked_;
    WordMap<u64> counter_values_;
    WordMap<u64> calls_;
    std::vector<std::shared_ptr<runtimes::JitProcess>> jits_;
    std::pair<u64, u64> unnamed_jit_samples_;
    CollectedCounts counts_;
    u64 lost_in_records_ = 0;
    u64 lost_in_totals_ = 0;
};

}  // namespace kprof::collect
