#pragma once

#include <span>
#include <vector>

#include "collect/call_counter.hpp"
#include "collect/deferred_chains.hpp"
#include "collect/field_reader.hpp"
#include "collect/group_counters.hpp"
#include "collect/loss_counter.hpp"
#include "collect/outside_tasks.hpp"
#include "collect/process_log.hpp"
#include "collect/processes.hpp"
#include "collect/python_frames.hpp"
#include "collect/stack_builder.hpp"
#include "collect/time_order.hpp"
#include "collect/wait_pairer.hpp"
#include "collect/wall_clock.hpp"
#include "events/decoder.hpp"
#include "events/event_spec.hpp"
#include "runtimes/generated_code.hpp"

namespace kprof::collect {

/// What to make of the samples of one of the decoder's events.
struct EventUse {
    events::Role role = events::Role::sampling;
    EventId event = 0;
    bool expects_user_frames = true;
    bool has_python_walks = false;
    bool has_brief_copies = false;
    /// Its samples say where a running thread's share of the elapsed time went.
    bool feeds_wall = false;
    std::vector<events::TracepointField> fields;
    /// A sample in the other mode is then one whose interrupt came late.
    bool is_of_user_space = false;
    bool is_of_kernel = false;
    bool is_precise = false;
};

/// What could be seen of a thread that was blocked when the run began.
struct EarlierWait {
    events::Task task;
    /// If it woke before this time, what was seen may be of a later wait.
    u64 seen_at = 0;
    /// Nothing if its user part is hidden.
    std::optional<RuntimeAddress> instruction;
    u64 stack_pointer = 0;
    std::string stack;
    bool stack_filled = false;
    /// Outermost first.
    std::vector<FrameId> kernel_frames;
};

struct CollectorOptions {
    StackBuilder::Options stacks;
    runtimes::GeneratedCode::Places places;
    /// Where the samples come from.
    Processor processor = this_processor;
    /// Calls are traced on whole CPUs, and count only for the processes that the other records tell of.
    bool calls_of_known_tasks_only = false;
    /// Stack copies are only for the innermost frames, and frame pointers are for the rest.
    bool relies_on_chains = false;
    bool in_pid_namespace = false;
    /// Every switch that is recorded has a sample, unless that was lost.
    bool samples_every_switch = false;
    /// The first program of each run is a shell of kprof's own, which waits only for the real ones.
    bool starts_with_own_shell = false;
    /// Whether samples in Python should have its frames, and what sends them, if anything does.
    bool wants_python = false;
    python::Walker* python_walker = nullptr;
    /// Both are set where elapsed time is recorded.
    std::optional<WallClock::Events> wall;
    ProcessLog::Sources process_sources;
    /// Set where calls are timed.
    struct Timing {
        const probes::Sites* sites = nullptr;
        EventId event = 0;
        EventId unpaired = 0;
        EventId recursion = 0;
        bool has_stacks = true;
    };
    std::optional<Timing> timing;
    /// Told of each process whose main thread's events have ended.
    std::function<void(i32 pid, u64 time)> on_exit = [](i32, u64) {};
    std::function<void(i32 pid)> on_exec = [](i32) {};
};

/// Turns the kernel's records into a profile's samples, whether they come from a ring or from perf.data, by handing
/// each to the role that it concerns.
class Collector {
public:
    Collector(Profile& profile, Interner& interner, SampleSink& sink, ImageOpener& opener, KernelFrames& kernel,
              CollectorOptions options);

    /// Forgets the processes of earlier runs. Samples are timed from `epoch`, or from the first of them if that is 0.
    void begin_run(RunId run, const events::Decoder& decoder, std::vector<EventUse> uses, u64 epoch);
    void learn_ids(const events::Decoder& decoder) { decoder_ = decoder; }
    /// The run began at `time`, and waits count from `delay` later.
    void note_start(u64 time, u64 delay);
    void note_earlier_wait(const EarlierWait& wait);
    /// `records` are in time order. Unwinding spreads over threads when there are many.
    void process(std::span<const TimedRecord> records);
    /// Also for a record that was made up rather than read.
    void apply(events::Record record, u64 time, const events::StackLoan* stack = nullptr, Bytes python_walk = {});
    /// Hands on what is only known in hindsight: sums of calls, and names of generated code.
    void settle();
    /// Threads that are still blocked are charged up to `time`.
    void end_run(u64 time);
    /// The same for a profile that ends while its run goes on. Elapsed time can't be divided so.
    void end_part(u64 time);
    /// The profile has been replaced by an empty one, whose samples are timed from `time`.
    void begin_part(const Profile& last, u64 time);
    /// Adds the warnings that concern the whole recording so far.
    void advise(Diagnostics& warnings) const;
    /// The profile's tables of stacks and threads have been emptied. No wait or counted call may be under way.
    void forget_ids();

    [[nodiscard]] std::vector<events::Task> living_tasks() const { return processes_.living(); }
    [[nodiscard]] const CollectedCounts& counts() const { return outlet_.counts; }
    /// Of the run that has ended; see Processes.
    [[nodiscard]] u64 periods_begun() const { return periods_begun_; }
    u64 take_throttled_time() { return losses_.take_throttled_time(); }
    /// Of the run that has ended; see Run.
    [[nodiscard]] const std::vector<u64>& time_by_threads() const { return time_by_threads_; }

private:
    void handle(std::monostate /*ignored*/) {}
    void handle(events::SampleRecord& record);
    void handle(const events::MapRecord& mapping);
    void handle(const events::CommRecord& comm);
    void handle(const events::ForkRecord& fork);
    void handle(const events::ExitRecord& exit);
    void handle(const events::LostRecord& lost) { losses_.note(lost); }
    void handle(events::ThrottleRecord pause) { losses_.note(pause, now_); }
    void handle(const events::SwitchRecord& change);
    void handle(events::GapRecord gap);
    void handle(const events::DeferredChainRecord& chain) { deferred_.supply(chain, options_.stacks.byte_order); }
    void handle(const events::KernelSymbolRecord& symbol);

    void note_hit(events::SampleRecord& record);
    FrameId frame_of(const probes::TimedFunction& function, const events::SampleRecord& hit);
    void queue(events::SampleRecord record, const std::optional<TimedCall>& call = std::nullopt);
    PendingSample& add_pending(const events::SampleRecord& record);
    void tell_wall(WallClock::Change::Kind kind, const events::Task& task);
    void catch_up(size_t position);
    StackedSample wait_without_stack(const events::Task& task, u64 time, CutReason reason);
    bool can_wait(const events::Task& task);
    [[nodiscard]] bool is_last_switch(StackId stack) const;
    void map_code(const events::MapRecord& mapping);
    void look_for_python(MappedImage& image, const events::MapRecord& mapping);
    runtimes::JitProcess& jit_of(const events::Task& task);
    void flush_batch();
    void dispatch(PendingSample& pending);
    void dispatch_call(PendingSample& pending);

    Profile& profile_;
    Interner& interner_;
    ImageOpener& opener_;
    KernelFrames& kernel_;
    CollectorOptions options_;

    UserImages images_;
    Processes processes_;
    runtimes::GeneratedCode generated_code_;
    PythonFrames python_;
    SampleBatch batch_{options_.processor};
    StackBuilder stacks_;
    SampleOutlet outlet_;
    WaitPairer waits_{outlet_};
    std::optional<WallClock> wall_;
    std::optional<ProcessLog> log_;
    DeferredChains deferred_{batch_};
    GroupCounters groups_;
    CallCounter calls_;
    std::optional<CallTimer> timer_;
    FieldReader fields_;
    LossCounter losses_;
    OutsideTasks outside_;

    events::Decoder decoder_;
    std::vector<EventUse> uses_;
    EventId wait_event_ = 0;
    RunId run_ = 0;
    u64 began_ = 0;
    /// By thread, the `seen_at` of an earlier wait that has yet to end.
    std::unordered_map<i32, u64> earlier_waits_;
    /// Of the record that is being handled.
    u64 now_ = 0;
    const events::StackLoan* loan_ = nullptr;
    Bytes python_walk_;
    u64 latest_time_ = 0;
    u64 next_sweep_ = 0;
    u64 late_samples_ = 0;
    u64 periods_begun_ = 0;
    std::vector<u64> time_by_threads_;
};

}  // namespace kprof::collect
