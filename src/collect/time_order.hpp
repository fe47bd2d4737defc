#pragma once

#include <memory>
#include <vector>

#include "events/stack_loan.hpp"

namespace kprof::collect {

struct TimedRecord {
    u64 time = 0;
    Bytes bytes;
    /// Keeps the bytes alive, where something has to.
    std::shared_ptr<const void> owner;
    /// A live sample's stack, which `bytes` leave out.
    std::shared_ptr<events::StackLoan> stack;
    /// If not 0, it has no bytes and stands for a GapRecord.
    u64 end_of_gap = 0;
    /// With a sample, its Python walk. Without `bytes`, the walker's record of a code object.
    Bytes python;
    bool is_gap_in_calls = false;
};

/// Puts the records of several rings in order. Records with the same time keep the order in which they came.
class TimeOrder {
public:
    void add(TimedRecord record) { waiting_.push_back(std::move(record)); }
    void add(std::vector<TimedRecord> records) {
        waiting_.insert(waiting_.end(), std::make_move_iterator(records.begin()),
                        std::make_move_iterator(records.end()));
    }
    [[nodiscard]] size_t size() const { return waiting_.size(); }

    /// Removes the records up to `horizon`, before which the caller knows that no more can come.
    std::vector<TimedRecord> release(u64 horizon) {
        std::stable_sort(waiting_.begin(), waiting_.end(),
                         [](const TimedRecord& a, const TimedRecord& b) { return a.time < b.time; });
        const auto end = std::partition_point(waiting_.begin(), waiting_.end(),
                                              [horizon](const TimedRecord& record) { return record.time <= horizon; });
        std::vector<TimedRecord> released(std::make_move_iterator(waiting_.begin()), std::make_move_iterator(end));
        waiting_.erase(waiting_.begin(), end);
        return released;
    }

private:
    std::vector<TimedRecord> waiting_;
};

}  // namespace kprof::collect
