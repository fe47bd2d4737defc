#include "collect/sample_batch.hpp"

#include <linux/perf_event.h>

#include <atomic>
#include <future>

namespace kprof::collect {
namespace {

/// A thread is worth starting for this many samples; a batch only gets that large when unwinding has fallen behind.
constexpr size_t samples_per_thread = 1024;
constexpr size_t most_threads = 16;

void unwind_sample(PendingSample& pending, unwind::Unwinder& unwinder) {
    events::SampleRecord& record = pending.record;
    const auto walk = [&](Bytes stack) {
        const unwind::Snapshot snapshot{pending.register_mask, record.registers,
                                        record.register_abi == PERF_SAMPLE_REGS_ABI_32, stack};
        pending.user_frames.clear();
        pending.whole = unwinder.unwind(snapshot, *pending.code, pending.user_frames);
    };
    if (pending.loan == nullptr) return walk(record.stack);
    pending.loan->read(walk);
    record.stack_filled = pending.loan->is_filled();
}

}  // namespace

bool SampleBatch::is_full() const { return size_ == samples_per_thread * most_threads; }

PendingSample& SampleBatch::add() {
    if (size_ == samples_.size()) samples_.emplace_back();
    samples_[size_].user_frames.clear();
    return samples_[size_++];
}

std::span<PendingSample> SampleBatch::unwind() {
    // Asking means reading a file.
    static const size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
    const std::span samples(samples_.data(), size_);
    if (samples.empty()) return samples;
    const size_t threads = std::clamp<size_t>(size_ / samples_per_thread, 1, std::min(most_threads, cores));
    while (unwinders_.size() < threads) unwinders_.emplace_back();
    std::atomic<size_t> next = 0;
    const auto work = [&](unwind::Unwinder& unwinder) {
        constexpr size_t stride = 64;
        for (size_t first = next.fetch_add(stride); first < size_; first = next.fetch_add(stride)) {
            for (PendingSample& pending : samples.subspan(first, std::min(stride, size_ - first))) {
                if (pending.register_mask != 0) unwind_sample(pending, unwinder);
            }
        }
    };
    std::vector<std::future<void>> helpers;
    for (size_t i = 1; i < threads; ++i)
        helpers.push_back(std::async(std::launch::async, work, std::ref(unwinders_[i])));
    work(unwinders_.front());
    for (std::future<void>& helper : helpers) helper.get();
    return samples;
}

void SampleBatch::clear() {
    for (PendingSample& pending : std::span(samples_.data(), std::exchange(size_, 0))) {
        pending.code.reset();
        pending.jit.reset();
    }
}

}  // namespace kprof::collect
