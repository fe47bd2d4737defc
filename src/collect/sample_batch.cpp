#include "collect/sample_batch.hpp"

#include <linux/perf_event.h>

#include <atomic>
#include <future>

namespace kprof::collect {
namespace {

/// A thread is worth starting for this many samples; a batch only gets that large when unwinding has fallen behind.
constexpr size_t samples_per_thread = 1024;
constexpr size_t most_threads = 16;

void prefetch_stack(const PendingSample& pending) {
    prefetch((pending.loan != nullptr ? pending.loan->bytes() : pending.record.stack).substr(0, unwind::inner_stack));
}

/// For a sample that has only the kernel's walk of frame pointers.
void mend_chain(PendingSample& pending, const unwind::Snapshot& snapshot, unwind::Unwinder& unwinder) {
    std::vector<RuntimeAddress>& chain = pending.user_chain;
    if (chain.size() < 2) return;
    const unwind::Location leaf{chain.front(), pending.code->find(chain.front())};
    const auto caller = unwinder.skipped_caller(leaf, snapshot, *pending.code);
    if (caller) chain.insert(chain.begin() + 1, *caller);
    pending.skips_caller = !caller && unwinder.skips_caller(leaf);
}

/// The registers of a precise sample have the event's address, but the others may be those of the interrupt. A walk
/// from the wrong address goes astray, so only one that doesn't is believed.
void walk_after_skid(PendingSample& pending, unwind::Snapshot snapshot, unwind::Unwinder& unwinder) {
    for (const RuntimeAddress start : {pending.interrupted_at, pending.record.ip}) {
        if (start.value == 0) continue;
        snapshot.instruction = start;
        pending.ending = unwinder.unwind(snapshot, *pending.code, pending.user_frames);
        if (!pending.ending.went_astray) return;
        pending.user_frames.clear();
    }
    pending.user_frames = {{pending.record.ip, pending.code->find(pending.record.ip)}};
    pending.ending = {CutReason::skid};
}

void unwind_sample(PendingSample& pending, Processor processor, unwind::Unwinder& unwinder) {
    events::SampleRecord& record = pending.record;
    unwind::Snapshot snapshot{.register_mask = pending.register_mask,
                              .registers = record.registers,
                              .is_32_bit = record.register_abi == PERF_SAMPLE_REGS_ABI_32,
                              .chain = std::span(pending.user_chain).subspan(pending.user_chain.empty() ? 0 : 1),
                              .relies_on_chain = pending.relies_on_chain,
                              .lacks_registers = pending.lacks_registers,
                              .processor = processor};
    if (!unwind::can_start_from(processor, pending.register_mask)) return mend_chain(pending, snapshot, unwinder);
    if (pending.jit)
        snapshot.generated_frame = [&pending](RuntimeAddress address) {
            return pending.jit->trampoline_frame(address);
        };
    const auto walk = [&](Bytes stack) {
        snapshot.stack = stack;
        pending.user_frames.clear();
        if (pending.is_precise && record.mode == events::Mode::user && pending.interrupted_at != record.ip)
            return walk_after_skid(pending, snapshot, unwinder);
        pending.ending = unwinder.unwind(snapshot, *pending.code, pending.user_frames);
    };
    if (pending.loan == nullptr) return walk(record.stack);
    pending.loan->read(walk);
    record.stack_filled = pending.loan->is_filled();
}

}  // namespace

std::optional<u64> PendingSample::split_callchain(std::endian order) {
    constexpr auto deferred_mark = static_cast<u64>(-640);
    std::optional<u64> cookie;
    using events::Mode;
    kernel_chain.clear();
    user_chain.clear();
    Mode mode = record.mode;
    for (ByteReader in(record.callchain, order); !in.empty();) {
        const u64 entry = in.read<u64>();
        if (entry == deferred_mark && !in.empty()) cookie = in.read<u64>();
        if (entry >= static_cast<u64>(PERF_CONTEXT_MAX)) {
            mode = entry == static_cast<u64>(PERF_CONTEXT_KERNEL) ? Mode::kernel
                   : entry == static_cast<u64>(PERF_CONTEXT_USER) ? Mode::user
                                                                  : Mode::other;
            continue;
        }
        if (mode == Mode::kernel && record.mode == Mode::kernel) kernel_chain.push_back({entry});
        if (mode == Mode::user) user_chain.push_back({entry});
    }
    interrupted_at = user_chain.empty() ? RuntimeAddress() : user_chain.front();
    if (has_skidded) {
        kernel_chain.clear();
        return cookie;
    }
    // The first entry repeats the sampled address, except that a precise event knows it better.
    std::vector<RuntimeAddress>& innermost = record.mode == Mode::kernel ? kernel_chain : user_chain;
    innermost.resize(std::max<size_t>(innermost.size(), 1));
    innermost.front() = record.ip;
    return cookie;
}

void SampleBatch::expect(size_t count) {
    capacity_ = count >= 2 * samples_per_thread ? samples_per_thread * most_threads : fits_in_cache;
}

PendingSample& SampleBatch::add() {
    if (size_ == samples_.size()) samples_.emplace_back();
    samples_[size_].user_frames.clear();
    samples_[size_].skips_caller = false;
    samples_[size_].call.reset();
    samples_[size_].user_part = PendingSample::UserPart::came_with_it;
    return samples_[size_++];
}

void SampleBatch::unwind() {
    // Asking means reading a file.
    static const size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
    if (size_ == 0) return;
    const size_t threads = std::clamp<size_t>(size_ / samples_per_thread, 1, std::min(most_threads, cores));
    while (unwinders_.size() < threads) unwinders_.emplace_back();
    std::atomic<size_t> next = 0;
    const auto work = [&](unwind::Unwinder& unwinder) {
        constexpr size_t stride = 64;
        for (size_t first = next.fetch_add(stride); first < size_; first = next.fetch_add(stride)) {
            const size_t end = std::min(first + stride, size_);
            for (size_t i = first; i < end; ++i) {
                if (i + 2 < end) __builtin_prefetch(samples_[i + 2].loan);
                if (i + 1 < end) prefetch_stack(samples_[i + 1]);
                unwind_sample(samples_[i], processor_, unwinder);
            }
        }
    };
    std::vector<std::future<void>> helpers;
    for (size_t i = 1; i < threads; ++i)
        helpers.push_back(std::async(std::launch::async, work, std::ref(unwinders_[i])));
    work(unwinders_.front());
    for (std::future<void>& helper : helpers) helper.get();
}

void SampleBatch::prefetch(size_t position) const {
    if (position + 1 >= size_) return;
    const std::vector<unwind::Location>& frames = samples_[position + 1].user_frames;
    for (size_t i = 0; i < frames.size(); i += 2) __builtin_prefetch(&frames[i]);
}

void SampleBatch::clear() {
    for (PendingSample& pending : std::span(samples_.data(), std::exchange(size_, 0))) {
        pending.code.reset();
        pending.jit.reset();
        pending.python.reset();
    }
}

}  // namespace kprof::collect
