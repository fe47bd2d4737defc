#include "collect/call_timer.hpp"

namespace kprof::collect {

const std::vector<TimedCall>& CallTimer::note(const events::SampleRecord& record, ThreadId thread, u64 time) {
    using Kind = probes::Meaning::Kind;
    ended_.clear();
    if (time < end_of_gap_) return ended_;
    const probes::Hit hit = probes::Hit::in(record.raw);
    for (const probes::Meaning& meaning : sites_.sites.at(hit.site).meanings) {
        const Key key{record.task.pid, meaning.function, hit.goroutine, hit.stack};
        const auto call = open_.find(key);
        const bool is_open = call != open_.end();
        // The record's time is the later one, and so leaves more of the probe out of the call.
        const auto entry = [&] {
            return Entry{time, record.task.tid, thread, frame_of_(sites_.functions[meaning.function], record)};
        };
        if (meaning.kind == Kind::enters) {
            if (is_open) count_unpaired(call->second);
            open_[key] = entry();
        } else if (meaning.kind == Kind::hands_over) {
            if (is_open) call->second.has_handed_over = true;
        } else if (is_open && (meaning.kind == Kind::returns || call->second.has_handed_over)) {
            finish(call, hit.time);
        } else if (meaning.kind == Kind::returns) {
            count_unpaired(entry());
        }
    }
    return ended_;
}

void CallTimer::finish(Entries::iterator call, u64 time) {
    const auto& [key, entry] = *call;
    // Stacks grow downwards, so a caller comes next.
    const auto outer = std::next(call);
    const bool is_nested = outer != open_.end() &&
                           Key{key.pid, key.function, key.goroutine, outer->first.stack} == outer->first &&
                           (key.goroutine != 0 || (outer->second.tid == entry.tid && entry.tid != 0));
    ended_.push_back({entry.frame, entry.time, time - std::min(time, entry.time), is_nested});
    open_.erase(call);
}

void CallTimer::count_unpaired(const Entry& entry) {
    outlet_.deliver_sum(
        {.event = unpaired_, .thread = entry.thread, .stack = interner_.stack(empty_stack, entry.frame), .weight = 1},
        entry.time);
}

void CallTimer::give_up(Entries::iterator first, Entries::iterator end) {
    std::for_each(first, end, [this](const auto& call) { count_unpaired(call.second); });
    open_.erase(first, end);
}

void CallTimer::note_gap(u64 until) {
    end_run();
    end_of_gap_ = std::max(end_of_gap_, until);
}

void CallTimer::note_birth(i32 pid) { give_up(open_.lower_bound({pid}), open_.lower_bound({pid + 1})); }

}  // namespace kprof::collect
