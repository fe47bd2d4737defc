#pragma once

#include <deque>
#include <unordered_map>

#include "collect/sample_outlet.hpp"
#include "events/records.hpp"
#include "profile/interner.hpp"

namespace kprof::collect {

/// Shares a run's elapsed time out. An instant is split among the threads that are running or runnable; when there is
/// none, it goes to the wait that ends next. What a running thread gets goes to its next sample.
/// As in WaitPairer, each change waits until the samples before it, `position` in number, have their stacks.
class WallClock {
public:
    struct Events {
        EventId runnable = 0;
        EventId wall = 0;
    };
    struct Change {
        enum class Kind { is_born, execs, switches_in, is_preempted, blocks, exits, gap };

        Kind kind = Kind::gap;
        size_t position = 0;
        u64 time = 0;
        events::Task task;
        ThreadId thread = unknown_thread;
        /// For a wait that no sample came before.
        std::optional<StackId> stack;
        u64 end_of_gap = 0;
    };

    WallClock(Interner& interner, SampleOutlet& outlet, Events events)
        : interner_(interner), outlet_(outlet), events_(events) {}

    /// Time before `from` doesn't count.
    void begin_run(u64 from);
    void note(const Change& change) { changes_.push_back(change); }
    void catch_up(size_t position);
    /// A sample of CPU time.
    void note_sample(const events::Task& task, const StackedSample& stacked);
    /// The sample just before a switch out.
    void offer_stack(const events::Task& task, const StackedSample& stacked);
    /// Returns for how long each number of threads ran.
    std::vector<u64> end_run(u64 time);

private:
    enum class State { running, runnable, blocked };
    struct Thread {
        i32 pid = -1;
        ThreadId id = unknown_thread;
        /// Of its last sample.
        u32 cpu = no_cpu;
        State state = State::running;
        u64 since = 0;
        /// `each_share_` when its share was last taken.
        double mark = 0;
        /// What it has got while running, and no sample has yet.
        double unsampled = 0;
        /// The largest stretch of that, and when it began. What no sample ever gets is put there.
        std::pair<double, u64> largest_stretch{0, ~u64{0}};
        /// Of its wait.
        StackId stack = empty_stack;
        std::optional<StackId> offered;
    };

    void apply(const Change& change);
    void advance(u64 time);
    Thread& running_thread(const events::Task& task, ThreadId id);
    void enter(Thread& thread, State state);
    void leave_state(Thread& thread);
    void spread(const Thread& thread, StackId stack, double share);
    void retire(Thread& thread);
    void retire_all();
    [[nodiscard]] bool is_idle() const { return running_ + runnable_ == 0; }
    StackId marked(StackId stack, std::string_view mark);
    StackId only_cut(CutReason reason);
    void emit(EventId event, const Thread& thread, StackId stack, u64 start, double weight);

    Interner& interner_;
    SampleOutlet& outlet_;
    Events events_;
    std::deque<Change> changes_;
    std::unordered_map<i32, Thread> threads_;
    size_t running_ = 0;
    size_t runnable_ = 0;
    u64 now_ = 0;
    u64 end_of_gap_ = 0;
    /// What a thread would have got that had been running or runnable from the start.
    double each_share_ = 0;
    /// The time up to now in which no thread was either, and that no wait has got.
    u64 idle_ = 0;
    ThreadId last_to_exit_ = unknown_thread;
    std::vector<u64> time_by_threads_;
};

}  // namespace kprof::collect
