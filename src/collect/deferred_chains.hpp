#pragma once

#include <map>
#include <vector>

#include "collect/sample_batch.hpp"

namespace kprof::collect {

/// Newer kernels can put off walking a sample's user stack until its thread returns to user space. Such samples leave
/// the batch, and come back to it once their chain has come or never will.
class DeferredChains {
public:
    explicit DeferredChains(SampleBatch& batch) : batch_(batch) {}

    /// The newest sample of the batch waits for the chain with this cookie.
    void defer_last(u64 cookie);
    void supply(const events::DeferredChainRecord& record, std::endian order);
    /// The thread's stack is gone.
    void give_up(i32 tid);
    void give_up_all();

private:
    struct Thread {
        u64 cookie = 0;
        /// One chain serves the whole of a stay in the kernel, and is sent only once.
        std::optional<std::vector<RuntimeAddress>> chain;
        std::vector<PendingSample> waiting;
    };

    void release(Thread& thread);

    SampleBatch& batch_;
    std::map<i32, Thread> threads_;
};

}  // namespace kprof::collect
