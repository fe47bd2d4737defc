#include "collect/wait_pairer.hpp"

namespace kprof::collect {

void WaitPairer::note_block(i32 tid, u64 time, size_t position, const std::optional<StackedSample>& stand_in) {
    switches_.push_back({Change::blocks, position, tid, time, stand_in});
}

void WaitPairer::note_wake(i32 tid, u64 time, size_t position) {
    switches_.push_back({Change::wakes, position, tid, time});
}

void WaitPairer::note_no_wait(i32 tid, size_t position) { switches_.push_back({Change::does_not_wait, position, tid}); }

void WaitPairer::note_gap(u64 time, u64 until, size_t position) {
    switches_.push_back({.change = Change::gap, .position = position, .time = time, .end_of_gap = until});
}

void WaitPairer::catch_up(size_t position) {
    for (; !switches_.empty() && switches_.front().position <= position; switches_.pop_front()) {
        const Switch& next = switches_.front();
        if (next.change == Change::blocks) {
            begin(next);
        } else if (next.change == Change::gap) {
            end_run(next.time);
            end_of_gap_ = std::max(end_of_gap_, next.end_of_gap);
        } else if (const auto wait = waits_.find(next.tid); wait != waits_.end()) {
            if (next.change == Change::wakes) charge(wait->second, next.time);
            waits_.erase(wait);
        }
    }
}

void WaitPairer::begin(const Switch& block) {
    const auto offered = waits_.find(block.tid);
    const bool has_stack = offered != waits_.end() && !offered->second.has_begun;
    if (block.time <= end_of_gap_ || (!has_stack && !block.stand_in)) {
        waits_.erase(block.tid);
        return;
    }
    // The stack may be from before the gap, and so of another wait.
    if (has_stack && offered->second.stacked.time > end_of_gap_) {
        offered->second.has_begun = true;
    } else if (block.stand_in) {
        waits_[block.tid] = {*block.stand_in, false, true};
    }
}

void WaitPairer::end_run(u64 time) {
    for (const auto& [tid, wait] : waits_) charge(wait, time);
    waits_.clear();
}

void WaitPairer::end_part(u64 time) {
    std::erase_if(waits_, [](const auto& entry) { return entry.second.is_last; });
    for (const auto& [tid, wait] : waits_) charge(wait, time);
    earliest_ = time;
}

void WaitPairer::begin_part(Importer& from_last) {
    part_began_ = earliest_;
    for (auto& [tid, wait] : waits_) {
        Sample& sample = wait.stacked.sample;
        sample.thread = from_last.thread(sample.thread);
        sample.stack = from_last.stack(sample.stack);
    }
}

void WaitPairer::charge(const Wait& wait, u64 until) {
    StackedSample stacked = wait.stacked;
    stacked.time = std::max(stacked.time, earliest_);
    if (!wait.has_begun || wait.is_last || until <= stacked.time) return;
    stacked.sample.weight = static_cast<double>(until - stacked.time);
    outlet_.deliver(stacked);
}

}  // namespace kprof::collect
