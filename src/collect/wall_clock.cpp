#include "collect/wall_clock.hpp"

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"

namespace kprof::collect {

void WallClock::begin_run(u64 from) {
    now_ = from;
    end_of_gap_ = 0;
    each_share_ = 0;
    last_to_exit_ = unknown_thread;
}

void WallClock::catch_up(size_t position) {
    for (; !changes_.empty() && changes_.front().position <= position; changes_.pop_front()) apply(changes_.front());
}

void WallClock::advance(u64 time) {
    // Of a gap, nothing is known but its length.
    if (const u64 end = std::min(time, end_of_gap_); end > now_) {
        emit(events_.wall, {}, marked(empty_stack, unrecorded_mark), now_, static_cast<double>(end - now_));
        now_ = end;
    }
    if (time <= now_) return;
    const u64 passed = time - std::exchange(now_, time);
    time_by_threads_.resize(std::max(time_by_threads_.size(), running_ + 1));
    time_by_threads_[running_] += passed;
    if (is_idle()) {
        idle_ += passed;
    } else {
        each_share_ += static_cast<double>(passed) / static_cast<double>(running_ + runnable_);
    }
}

void WallClock::apply(const Change& change) {
    using Kind = Change::Kind;
    if (change.kind != Kind::gap && change.time <= end_of_gap_) return;
    advance(change.time);
    if (change.kind == Kind::gap) {
        retire_all();
        end_of_gap_ = std::max(end_of_gap_, change.end_of_gap);
        return;
    }
    const auto known = threads_.find(change.task.tid);
    const Thread fresh{.pid = change.task.pid, .id = change.thread, .state = State::blocked};
    if (change.kind == Kind::exits) {
        if (known == threads_.end()) return;
        last_to_exit_ = known->second.id;
        retire(known->second);
        threads_.erase(known);
    } else if (change.kind == Kind::is_born) {
        if (known != threads_.end()) retire(known->second);
        Thread& thread = threads_[change.task.tid] = fresh;
        thread.unsampled = static_cast<double>(std::exchange(idle_, 0));
        enter(thread, State::runnable);
    } else if (known == threads_.end() && change.stack) {
        (threads_[change.task.tid] = fresh).stack = *change.stack;
    } else if (change.kind == Kind::switches_in) {
        if (known == threads_.end())
            (threads_[change.task.tid] = fresh).stack =
                only_cut(end_of_gap_ != 0 ? CutReason::lost_sample : CutReason::earlier_wait);
        running_thread(change.task, change.thread);
    } else if (change.kind == Kind::execs) {
        running_thread(change.task, change.thread);
        // If another thread than the first has called exec, its old id ends without a record.
        for (auto other = threads_.begin(); other != threads_.end();) {
            const bool is_gone = other->second.pid == change.task.pid && other->first != change.task.tid;
            if (is_gone) retire(other->second);
            other = is_gone ? threads_.erase(other) : std::next(other);
        }
    } else {
        Thread& thread = running_thread(change.task, change.thread);
        leave_state(thread);
        const std::optional<StackId> offered = std::exchange(thread.offered, std::nullopt);
        thread.stack = offered ? *offered : only_cut(CutReason::lost_sample);
        enter(thread, change.kind == Kind::is_preempted ? State::runnable : State::blocked);
    }
}

WallClock::Thread& WallClock::running_thread(const events::Task& task, ThreadId id) {
    const auto [entry, is_new] = threads_.try_emplace(task.tid, Thread{.pid = task.pid, .id = id});
    Thread& thread = entry->second;
    if (is_new) {
        // It has been running unseen.
        thread.unsampled = static_cast<double>(std::exchange(idle_, 0));
        enter(thread, State::running);
    } else if (thread.state != State::running) {
        if (thread.state == State::blocked && idle_ != 0)
            emit(events_.wall, thread, marked(thread.stack, blocked_mark), now_ - idle_, static_cast<double>(idle_));
        idle_ = 0;
        leave_state(thread);
        enter(thread, State::running);
    }
    thread.id = id;
    return thread;
}

void WallClock::enter(Thread& thread, State state) {
    thread.state = state;
    thread.since = now_;
    thread.mark = each_share_;
    if (state != State::blocked) ++(state == State::running ? running_ : runnable_);
}

void WallClock::leave_state(Thread& thread) {
    const double share = each_share_ - thread.mark;
    if (thread.state == State::running) {
        --running_;
        thread.unsampled += share;
        thread.largest_stretch = std::max(thread.largest_stretch, {share, thread.since});
    } else if (thread.state == State::runnable) {
        --runnable_;
        const StackId stack = marked(thread.stack, runnable_mark);
        emit(events_.runnable, thread, stack, thread.since, static_cast<double>(now_ - thread.since));
        spread(thread, stack, share);
    }
    thread.state = State::blocked;
}

void WallClock::spread(const Thread& thread, StackId stack, double share) {
    // A share is less than its wait, and in one piece it would all lie at the start.
    const u64 length = now_ - thread.since;
    const u64 slices = std::max<u64>(std::min(static_cast<u64>(share) / millisecond, length / (4 * millisecond)), 1);
    for (u64 slice = 0; slice < slices; ++slice)
        emit(events_.wall, thread, stack, thread.since + slice * (length / slices),
             share / static_cast<double>(slices));
}

void WallClock::retire(Thread& thread) {
    leave_state(thread);
    emit(events_.wall, thread, marked(empty_stack, unsampled_mark),
         std::min(thread.largest_stretch.second, now_ - static_cast<u64>(thread.unsampled)), thread.unsampled);
}

void WallClock::retire_all() {
    const auto idle = static_cast<double>(idle_);
    const u64 idle_from = now_ - std::exchange(idle_, 0);
    // All these waits end at once. Each gets a stretch of its own, so that every part of the time adds up too.
    double given = 0;
    for (auto& [tid, thread] : threads_) {
        const double part = idle / static_cast<double>(threads_.size());
        emit(events_.wall, thread, marked(thread.stack, blocked_mark), idle_from + static_cast<u64>(given), part);
        given += part;
        retire(thread);
    }
    if (threads_.empty())
        emit(events_.wall, {.id = last_to_exit_}, marked(empty_stack, unrecorded_mark), idle_from, idle);
    threads_.clear();
}

void WallClock::note_sample(const events::Task& task, const StackedSample& stacked) {
    if (stacked.time <= end_of_gap_) return;
    advance(stacked.time);
    Thread& thread = running_thread(task, stacked.sample.thread);
    thread.cpu = stacked.sample.cpu;
    thread.since = now_;
    thread.largest_stretch = Thread().largest_stretch;
    const double share = std::exchange(thread.unsampled, 0) + each_share_ - std::exchange(thread.mark, each_share_);
    emit(events_.wall, thread, stacked.sample.stack, now_ - static_cast<u64>(share), share);
}

void WallClock::offer_stack(const events::Task& task, const StackedSample& stacked) {
    if (stacked.time <= end_of_gap_) return;
    advance(stacked.time);
    Thread& thread = running_thread(task, stacked.sample.thread);
    thread.cpu = stacked.sample.cpu;
    thread.offered = stacked.sample.stack;
}

std::vector<u64> WallClock::end_run(u64 time) {
    advance(time);
    retire_all();
    return std::exchange(time_by_threads_, {});
}

StackId WallClock::marked(StackId stack, std::string_view mark) {
    return interner_.stack(stack, interner_.frame({.function = interner_.function(unknown_image, mark)}));
}

StackId WallClock::only_cut(CutReason reason) {
    return interner_.stack(empty_stack, interner_.frame({.function = cut_function, .cut = reason}));
}

void WallClock::emit(EventId event, const Thread& thread, StackId stack, u64 start, double weight) {
    if (weight >= 0.5)
        outlet_.deliver_sum(
            {.event = event, .thread = thread.id, .cpu = thread.cpu, .stack = stack, .weight = std::round(weight)},
            start);
}

}  // namespace kprof::collect
