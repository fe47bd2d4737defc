#include "collect/deferred_chains.hpp"

#include <linux/perf_event.h>

namespace kprof::collect {

void DeferredChains::defer_last(u64 cookie) {
    PendingSample sample = batch_.take_last();
    // They point into the record, which won't last.
    sample.record.callchain = sample.record.raw = sample.record.registers = sample.record.stack = {};
    sample.loan = nullptr;
    Thread& thread = threads_[sample.record.task.tid];
    if (thread.cookie != cookie) {
        release(thread);
        thread = {cookie};
    }
    thread.waiting.push_back(std::move(sample));
    if (thread.chain) release(thread);
}

void DeferredChains::supply(const events::DeferredChainRecord& record, std::endian order) {
    Thread& thread = threads_[record.task.tid];
    if (thread.cookie != record.cookie) release(thread);
    thread.cookie = record.cookie;
    thread.chain.emplace();
    for (ByteReader in(record.callchain, order); !in.empty();) {
        if (const u64 entry = in.read<u64>(); entry < static_cast<u64>(PERF_CONTEXT_MAX))
            thread.chain->push_back({entry});
    }
    release(thread);
}

void DeferredChains::give_up(i32 tid) {
    if (auto known = threads_.extract(tid)) release(known.mapped());
}

void DeferredChains::give_up_all() {
    while (!threads_.empty()) give_up(threads_.begin()->first);
}

void DeferredChains::release(Thread& thread) {
    for (PendingSample& sample : thread.waiting) {
        const bool is_known = thread.chain && !thread.chain->empty();
        sample.user_part = is_known ? PendingSample::UserPart::came_later : PendingSample::UserPart::never_came;
        if (is_known) sample.user_chain = *thread.chain;
        if (sample.record.mode == events::Mode::user) sample.user_chain.front() = sample.record.ip;
        batch_.add() = std::move(sample);
    }
    thread.waiting.clear();
}

}  // namespace kprof::collect
