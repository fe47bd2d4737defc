#include "collect/call_counter.hpp"

#include "events/traced_calls.hpp"

namespace kprof::collect {

void CallCounter::count(const events::SampleRecord& record, EventId event, ThreadId thread, u64 time) {
    if (outlet_.since_start(time) / millisecond != outlet_.since_start(first_time_) / millisecond) settle();
    if (counts_.empty()) first_time_ = time;
    const events::TracedCall call = events::decode_call(record.raw);
    const StackId caller = interner_.stack(empty_stack, kernel_.frame(call.return_address - 1, time));
    ++counts_[{event, pack(thread, interner_.stack(caller, kernel_.frame(call.callee, time)))}];
}

void CallCounter::settle() {
    for (const auto& [key, count] : counts_) {
        outlet_.deliver_sum({.event = static_cast<EventId>(key.first),
                             .thread = static_cast<ThreadId>(key.second >> 32),
                             .stack = static_cast<StackId>(key.second),
                             .count = static_cast<double>(count),
                             .weight = static_cast<double>(count)},
                            first_time_);
    }
    counts_.clear();
}

}  // namespace kprof::collect
