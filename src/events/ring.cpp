#include "events/ring.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

namespace kprof::events {

std::optional<Ring> Ring::map(const Descriptor& event, size_t pages) {
    // A writable mapping tells the kernel not to overwrite what hasn't been read.
    Mapping mapping = Mapping::create(event, (pages + 1) * static_cast<size_t>(sysconf(_SC_PAGESIZE)),
                                      PROT_READ | PROT_WRITE, MAP_SHARED);
    if (!mapping) return std::nullopt;
    return Ring(std::move(mapping));
}

void Ring::drain(const std::function<void(Bytes)>& consume) {
    auto& control = *reinterpret_cast<perf_event_mmap_page*>(mapping_.data());
    const Bytes data = mapping_.bytes().substr(control.data_offset, control.data_size);
    const u64 head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
    for (u64 tail = control.data_tail; tail < head;) {
        const size_t offset = tail & (data.size() - 1);
        const size_t size = ByteReader(data.substr(offset), std::endian::native).read<perf_event_header>().size;
        if (size < sizeof(perf_event_header)) fail("the kernel's buffer holds a record of {} bytes", size);
        Bytes record = data.substr(offset, size);
        if (record.size() < size) record = straddling_.assign(record).append(data.substr(0, size - record.size()));
        consume(record);
        tail += size;
        std::atomic_ref(control.data_tail).store(tail, std::memory_order_release);
    }
}

}  // namespace kprof::events
