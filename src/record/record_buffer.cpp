#include "record/record_buffer.hpp"

#include <linux/perf_event.h>

#include <atomic>
#include <mutex>

namespace kprof::record {
namespace {

constexpr size_t block_size = size_t{256} << 10;
constexpr size_t spare_blocks = 64;
/// Enough for the innermost few frames.
constexpr size_t shortened_stack = 1024;

using Block = std::array<char, block_size>;

}  // namespace

/// Fresh memory costs a page fault for each page, which is more than the copying, so blocks are used again.
struct RecordBuffer::Pool {
    std::mutex mutex;
    std::vector<std::unique_ptr<Block>> spare;
    std::atomic<size_t> in_use = 0;

    Block* take() {
        ++in_use;
        const std::lock_guard lock(mutex);
        if (spare.empty()) return new Block;
        Block* block = spare.back().release();
        spare.pop_back();
        return block;
    }
    void give_back(std::unique_ptr<Block> block) {
        --in_use;
        const std::lock_guard lock(mutex);
        if (spare.size() < spare_blocks) spare.push_back(std::move(block));
    }
};

RecordBuffer::RecordBuffer(size_t capacity) : capacity_(capacity), pool_(std::make_shared<Pool>()) {}

size_t RecordBuffer::bytes_in_use() const { return pool_->in_use * block_size; }

std::vector<collect::TimedRecord> RecordBuffer::take() {
    std::vector<collect::TimedRecord> taken = std::exchange(added_, {});
    added_.reserve(taken.size() + taken.size() / 8);
    return taken;
}

char* RecordBuffer::allocate(size_t size) {
    if (!block_ || used_ + size > block_size) {
        const std::shared_ptr<Block> block(
            pool_->take(), [pool = pool_](Block* done) { pool->give_back(std::unique_ptr<Block>(done)); });
        block_ = {block, block->data()};
        used_ = 0;
    }
    return block_.get() + std::exchange(used_, used_ + size);
}

void RecordBuffer::keep(Bytes record, u64 time, Bytes python) {
    char* copy = allocate(record.size() + python.size());
    char* after = copy + record.size();
    if (!has_dropped_) last_kept_ = time;
    added_.push_back({.time = time,
                      .bytes = {copy, record.copy(copy, record.size())},
                      .owner = block_,
                      .python = {after, python.copy(after, python.size())}});
}

void RecordBuffer::add_message(Bytes record) {
    const auto message = python::Message::parse(record);
    // A code object is described once, for the samples of every CPU, so it goes before them all and is never dropped.
    message.is_walk() ? walks_.offer(message) : keep({}, 0, record);
}

std::shared_ptr<events::StackLoan> RecordBuffer::add(Bytes record, events::Role ring, const events::Decoder& decoder) {
    const u32 type = decoder.header(record).type;
    if (type == PERF_RECORD_SAMPLE && expects_python && decoder.is_foreign(record)) {
        add_message(record);
        return nullptr;
    }
    if (type == PERF_RECORD_SAMPLE) return add_sample(record, ring, decoder);
    if (type == PERF_RECORD_LOST_SAMPLES) {
        losses_.in_hardware += std::get<events::LostRecord>(decoder.decode(record)).count;
    } else if (type == PERF_RECORD_LOST) {
        // A return whose stack finds no room is written again without it.
        if (ring == events::Role::switches || ring == events::Role::timed_stacks) return nullptr;
        if (ring == events::Role::sampling) walks_.note_loss();
        u64& counter = ring == events::Role::tracking ? losses_.process_records
                       : is_of_calls(ring)            ? losses_.calls
                                                      : losses_.in_kernel;
        counter += std::get<events::LostRecord>(decoder.decode(record)).count;
    } else if (ring == events::Role::tracking || bytes_in_use() < capacity_ + capacity_ / 8) {
        keep(record, decoder.time(record));
    } else {
        has_dropped_ = true;
    }
    return nullptr;
}

void RecordBuffer::end_ring(events::Role ring, bool overflowed, u64 from, u64 until) {
    const bool tells_of_waits = ring == events::Role::switches || ring == events::Role::tracking;
    const bool lacks_hits = (ring == events::Role::timing && (overflowed || has_dropped_)) ||
                            (ring == events::Role::timed_stacks && has_dropped_);
    if (lacks_hits || (tells_of_waits && (overflowed || has_dropped_)))
        added_.push_back({.time = std::max(last_kept_, from), .end_of_gap = until, .is_gap_in_calls = lacks_hits});
    // The hits that do come in that stretch go unused.
    if (lacks_hits) ++losses_.calls;
    last_kept_ = 0;
    has_dropped_ = false;
}

std::shared_ptr<events::StackLoan> RecordBuffer::add_sample(Bytes record, events::Role ring,
                                                            const events::Decoder& decoder) {
    if (bytes_in_use() >= capacity_) {
        ++(is_of_calls(ring) ? losses_.calls : losses_.dropped);
        has_dropped_ = true;
        walks_.note_loss();
        return nullptr;
    }
    const auto sample = std::get<events::SampleRecord>(decoder.decode(record));
    const Bytes walk = ring == events::Role::sampling ? walks_.take(sample) : Bytes();
    if (sample.stack.data() == nullptr) {
        keep(record, decoder.time(record), walk);
        return nullptr;
    }

    // What is kept ends before the stack and the word that gives its size, or has an empty stack if more follows.
    Bytes kept = record.substr(0, static_cast<size_t>(sample.stack.data() - record.data()) - sizeof(u64));
    if (!sample.after_stack.empty())
        kept = without_stack_.assign(kept).append(sizeof(u64), '\0').append(sample.after_stack);
    keep(kept, decoder.time(record), walk);
    return added_.back().stack = std::make_shared<events::StackLoan>(sample.stack, sample.stack_filled);
}

void RecordBuffer::recall(events::StackLoan& loan) {
    Bytes stack = loan.bytes();
    if (bytes_in_use() >= capacity_ / 2 && stack.size() > shortened_stack) {
        stack = stack.substr(0, shortened_stack);
        ++losses_.shortened;
    }
    char* copy = allocate(stack.size());
    loan.move_to({copy, stack.copy(copy, stack.size())}, block_);
}

}  // namespace kprof::record
