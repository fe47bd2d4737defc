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

char* RecordBuffer::allocate(size_t size, u64 time) {
    if (!block_ || used_ + size > block_size) {
        const std::shared_ptr<Block> block(
            pool_->take(), [pool = pool_](Block* done) { pool->give_back(std::unique_ptr<Block>(done)); });
        block_ = {block, block->data()};
        used_ = 0;
    }
    char* place = block_.get() + used_;
    used_ += size;
    added_.push_back({time, {place, size}, block_});
    return place;
}

void RecordBuffer::add(Bytes record, events::Role ring, const events::Decoder& decoder) {
    const u32 type = decoder.header(record).type;
    if (type == PERF_RECORD_SAMPLE) return add_sample(record, ring, decoder);
    if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES) {
        u64& counter = ring == events::Role::tracking ? losses_.process_records
                       : ring == events::Role::calls  ? losses_.calls
                                                      : losses_.in_kernel;
        counter += std::get<events::LostRecord>(decoder.decode(record)).count;
    } else if (ring == events::Role::tracking || bytes_in_use() < capacity_ + capacity_ / 8) {
        record.copy(allocate(record.size(), decoder.time(record)), record.size());
    }
}

void RecordBuffer::add_sample(Bytes record, events::Role ring, const events::Decoder& decoder) {
    if (bytes_in_use() >= capacity_) {
        ++(ring == events::Role::calls ? losses_.calls : losses_.dropped);
        return;
    }
    const auto sample = std::get<events::SampleRecord>(decoder.decode(record));
    Bytes stack = sample.stack;
    if (stack.data() == nullptr) {
        record.copy(allocate(record.size(), decoder.time(record)), record.size());
        return;
    }
    const bool shorten = bytes_in_use() >= capacity_ / 2 && stack.size() > shortened_stack;
    losses_.shortened += shorten ? 1 : 0;
    stack = stack.substr(0, shorten ? shortened_stack : stack.size() / 8 * 8);

    // The kernel reserves the whole copy however little of it is stack. A word to spare shows that it wasn't filled.
    const Bytes fields = record.substr(0, static_cast<size_t>(stack.data() - record.data()) - 8);
    const u64 valid = stack.size();
    const u64 reserved = valid + (sample.stack_filled && !shorten ? 0 : 8);
    const auto size = static_cast<u16>(fields.size() + 8 + reserved + 8);
    char* copy = allocate(size, decoder.time(record));
    fields.copy(copy, fields.size());
    std::memcpy(copy + offsetof(perf_event_header, size), &size, sizeof size);
    std::memcpy(copy + fields.size(), &reserved, 8);
    stack.copy(copy + fields.size() + 8, stack.size());
    std::memcpy(copy + size - 8, &valid, 8);
}

}  // namespace kprof::record
