#include "events/ring.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

namespace kprof::events {

std::optional<Ring> Ring::map(const Descriptor& event, size_t pages, size_t largest) {
    // A writable mapping tells the kernel not to overwrite what hasn't been read.
    Mapping mapping = Mapping::create(event, (pages + 1) * static_cast<size_t>(sysconf(_SC_PAGESIZE)),
                                      PROT_READ | PROT_WRITE, MAP_SHARED);
    if (!mapping) return std::nullopt;
    return Ring(std::move(mapping), largest);
}

u64 Ring::end_loans_before(u64 position, const Recall& recall) {
    for (; !lent_.empty(); lent_.pop_front()) {
        const std::shared_ptr<StackLoan> loan = lent_.front().loan.lock();
        if (loan && lent_.front().position >= position) return lent_.front().position;
        if (loan) recall(*loan);
    }
    return next_;
}

bool Ring::drain(const Consume& consume, const Recall& recall) {
    auto& control = *reinterpret_cast<perf_event_mmap_page*>(mapping_->data());
    const Bytes data = mapping_->bytes().substr(control.data_offset, control.data_size);
    const u64 head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
    const u64 oldest_lent = head - std::min<u64>(head, data.size() / 3);
    const u64 tail = control.data_tail;
    while (true) {
        std::atomic_ref(control.data_tail).store(end_loans_before(oldest_lent, recall), std::memory_order_release);
        if (next_ >= head) break;
        const size_t offset = next_ & (data.size() - 1);
        const size_t size = ByteReader(data.substr(offset), std::endian::native).read<perf_event_header>().size;
        if (size < sizeof(perf_event_header)) fail("the kernel's buffer holds a record of {} bytes", size);
        // Samples tend to be of one size, and each end of one is a cache miss.
        prefetch(data.substr((offset + 2 * size - 8) & (data.size() - 1), 384));

        const Bytes record = data.substr(offset, size);
        if (record.size() < size) {
            if (const auto loan = consume(straddling_.assign(record).append(data.substr(0, size - record.size()))))
                recall(*loan);
        } else if (const auto loan = consume(record)) {
            loan->keep_mapped(mapping_);
            lent_.push_back({next_, loan});
        }
        next_ += size;
    }
    constexpr u64 small_record = 256;
    const u64 last_head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
    if (last_head - tail + largest_ > data.size()) full_at_ = last_head;
    return last_head - tail + small_record > data.size();
}

bool Ring::take_debt() {
    const std::optional<u64> full_at = std::exchange(full_at_, std::nullopt);
    return full_at && next_ <= *full_at;
}

}  // namespace kprof::events
