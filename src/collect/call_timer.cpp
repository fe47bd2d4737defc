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
            return Entry{time, thread, frame_of_(sites_.functions[meaning.function], record), hit.caller,
                         time_inside(key, record)};
        };
        // The other function may be called from the same depth after the call has left in some unseen way.
        const bool is_for_another = meaning.kind == Kind::returns_for_it && is_open &&
                                    (!call->second.has_handed_over || call->second.caller != hit.caller);
        if (meaning.kind == Kind::enters) {
            if (is_open) count_unpaired(call->second);
            open_[key] = entry();
        } else if (meaning.kind == Kind::hands_over) {
            if (is_open) call->second.has_handed_over = true;
        } else if (is_open && !is_for_another) {
            finish(call, record, hit);
        } else if (meaning.kind == Kind::returns) {
            count_unpaired(entry());
        }
    }
    return ended_;
}

u64& CallTimer::time_inside(const Key& call, const events::SampleRecord& record) {
    // Each CPU has an idle task, and all have the same number.
    const u64 thread = pack(static_cast<u32>(record.task.tid), record.task.tid == 0 ? record.cpu : 0);
    return times_inside_[{call.pid, call.function, call.goroutine, call.goroutine != 0 ? 0 : thread}];
}

void CallTimer::finish(Entries::iterator call, const events::SampleRecord& record, const probes::Hit& hit) {
    const Entry& entry = call->second;
    const u64 duration = hit.time - std::min<u64>(hit.time, entry.time);
    u64& inside = time_inside(call->first, record);
    const u64 recursion = std::min(inside - std::min(inside, entry.time_inside), duration);
    inside += duration - recursion;
    ended_.push_back({entry.frame, entry.time, duration, recursion, sites_.sites[hit.site].is_after_return});
    open_.erase(call);
}

void CallTimer::end_run() {
    give_up(open_.begin(), open_.end());
    times_inside_.clear();
}

void CallTimer::end_part(const std::vector<i32>& living) {
    for (auto call = open_.begin(); call != open_.end();) {
        const i32 pid = call->first.pid;
        const auto end = open_.lower_bound({pid + 1});
        if (pid != 0 && !std::binary_search(living.begin(), living.end(), pid)) give_up(call, end);
        call = end;
    }
    std::erase_if(times_inside_, [this](const auto& entry) {
        const Key& key = entry.first;
        return open_.lower_bound({key.pid, key.function}) == open_.lower_bound({key.pid, key.function + 1});
    });
}

void CallTimer::begin_part(Importer& from_last) {
    for (auto& [key, entry] : open_) {
        entry.thread = from_last.thread(entry.thread);
        entry.frame = from_last.frame(entry.frame);
    }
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
