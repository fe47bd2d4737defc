#pragma once

#include <span>
#include <vector>

#include "collect/call_timer.hpp"
#include "events/records.hpp"
#include "events/stack_loan.hpp"
#include "python/interpreter.hpp"
#include "runtimes/jit_process.hpp"
#include "unwind/unwinder.hpp"

namespace kprof::collect {

/// A sample on its way from the ring to the profile.
struct PendingSample {
    events::SampleRecord record;
    /// Stands in for the record's stack.
    const events::StackLoan* loan = nullptr;
    u64 time = 0;
    ThreadId thread = unknown_thread;
    /// The process as it was when the sample was taken.
    std::shared_ptr<const unwind::CodeMap> code;
    std::shared_ptr<runtimes::JitProcess> jit;
    std::shared_ptr<const python::Interpreter> python;
    /// The body of the walker's message.
    Bytes python_walk;
    bool may_have_python_walk = false;
    /// Which registers the record has; 0 if its stack is not to be unwound.
    u64 register_mask = 0;

    /// Its copy of the stack is only for the innermost frames.
    bool relies_on_chain = false;
    /// Its copy is shorter than the others', to save time.
    bool has_brief_copy = false;
    /// It is of a blocked thread, which shows only its stack pointer and its instruction's address.
    bool lacks_registers = false;
    /// Its event is for user space, and the kernel had been entered by the time of the interrupt.
    bool has_skidded = false;
    /// The other way round.
    bool has_left_kernel = false;
    /// Its address is that of the event, while its stack is that of the interrupt, which comes later.
    bool is_precise = false;
    /// Not of the idle task, nor of a thread that has exited. Set only where elapsed time is shared out.
    bool is_of_live_thread = false;

    /// Set if it is of that call's return.
    std::optional<TimedCall> call;

    /// The kernel's callchain. Like the result of unwinding, both parts are innermost first.
    std::vector<RuntimeAddress> kernel_chain;
    std::vector<RuntimeAddress> user_chain;
    /// The first of the user chain as it came; 0 if there was none.
    RuntimeAddress interrupted_at;
    enum class UserPart : u8 { came_with_it, came_later, never_came } user_part = UserPart::came_with_it;
    std::vector<unwind::Location> user_frames;
    unwind::Ending ending;
    /// It has only the chain, which starts in a function without a frame.
    bool skips_caller = false;

    /// Whether it is what `python -X perf` puts above each call of the evaluator.
    [[nodiscard]] bool is_trampoline(const unwind::Location& place) const {
        return jit && jit->trampoline_frame(place.address) != 0;
    }
    /// Fills the two chains from the record. Returns the cookie of a user chain that was put off.
    std::optional<u64> split_callchain(std::endian order);
};

/// Samples that wait to be unwound together, on several threads when there are many.
class SampleBatch {
public:
    explicit SampleBatch(Processor processor) : processor_(processor) {}

    [[nodiscard]] size_t size() const { return size_; }
    [[nodiscard]] bool is_full() const { return size_ >= capacity_; }
    /// About that many samples are to come. Unless they are enough for several threads, they are taken a few at a time.
    void expect(size_t count);

    /// For the caller to fill in.
    PendingSample& add();
    PendingSample take_last() { return std::exchange(samples_[--size_], {}); }
    /// In the order in which they came. They are valid until `clear`.
    std::span<PendingSample> samples() { return {samples_.data(), size_}; }
    void unwind();
    /// The frames of a large batch have left the cache by the time that they are named.
    void prefetch(size_t position) const;
    void clear();
    void forget_modules(std::span<const u32> ids) {
        for (unwind::Unwinder& unwinder : unwinders_) unwinder.forget(ids);
    }

private:
    static constexpr size_t fits_in_cache = 16;

    Processor processor_;
    /// Only the first `size_` are in use; the others keep their memory.
    std::vector<PendingSample> samples_;
    size_t size_ = 0;
    size_t capacity_ = fits_in_cache;
    std::vector<unwind::Unwinder> unwinders_;
};

}  // namespace kprof::collect
