// For how many busy CPUs one recorder has time. It records a command once, writes those samples into one ring for each
// imagined CPU as the kernel would, and measures what the recorder's two threads would each spend on them.
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "base/text.hpp"
#include "collect/collector.hpp"
#include "collect/live_kernel.hpp"
#include "events/ring.hpp"
#include "record/record_buffer.hpp"
#include "support/raw_records.hpp"
#include "trace/writer.hpp"

namespace kprof::replay {
namespace {

constexpr u32 first_pid = 5'000'000;

double cpu_seconds() {
    timespec now{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return static_cast<double>(nanoseconds(now)) / second;
}

class ImaginedCpu {
public:
    ImaginedCpu(u32 number, size_t ring_bytes) : number_(number), ring_(map(ring_bytes), 0) {}

    /// Like the kernel, it writes no more of the copy than the stack has.
    void write(Bytes record, Bytes stack, u64 time) {
        if (control_->data_head + record.size() - control_->data_tail > control_->data_size) fail("a ring overflowed");
        const u64 start = control_->data_head;
        put(start, record.substr(0, static_cast<size_t>(stack.data() - record.data()) + stack.size()));
        put(start + record.size() - 8, record.substr(record.size() - 8));
        ByteWriter fields(std::endian::native);
        fields.write(pack(first_pid + number_, first_pid + number_));
        fields.write(time);
        fields.write(number_);
        put(start + 24, fields.bytes());
        control_->data_head += record.size();
    }
    events::Ring& ring() { return ring_; }

private:
    Mapping map(size_t ring_bytes) {
        Mapping mapping =
            Mapping::create({}, 4096 + ring_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE);
        control_ = reinterpret_cast<perf_event_mmap_page*>(mapping.data());
        control_->data_offset = 4096;
        control_->data_size = ring_bytes;
        return mapping;
    }
    void put(u64 position, Bytes bytes) {
        char* data = reinterpret_cast<char*>(control_) + control_->data_offset;
        const size_t offset = position % control_->data_size;
        bytes.substr(bytes.copy(data + offset, control_->data_size - offset)).copy(data, bytes.size());
    }

    u32 number_;
    perf_event_mmap_page* control_ = nullptr;
    events::Ring ring_;
};

void measure(const test::RawRecords& raw, u32 cpu_count, size_t ring_bytes) {
    Profile profile{.events = {{"cpu-clock"}}, .runs = {{}}, .origins = {{}}};
    Interner interner(profile);
    trace::Writer writer(profile, [](Bytes) {});
    collect::LiveImageOpener opener("/proc");
    collect::LiveKernel kernel(profile, interner, {}, std::nullopt);
    collect::Collector collector(profile, interner, writer, opener, kernel, {});
    collector.begin_run(0, raw.decoder, {{}, {.role = events::Role::tracking}}, 1);
    std::vector<std::pair<Bytes, Bytes>> samples;
    for (const Bytes bytes : raw.records) {
        events::Record record = raw.decoder.decode(bytes);
        if (const auto* sample = std::get_if<events::SampleRecord>(&record)) samples.emplace_back(bytes, sample->stack);
        auto* mapping = std::get_if<events::MapRecord>(&record);
        for (u32 cpu = 0; mapping != nullptr && cpu < cpu_count; ++cpu) {
            mapping->task.pid = mapping->task.tid = static_cast<i32>(first_pid + cpu);
            collector.apply(record, 1);
        }
    }
    std::erase_if(samples, [](const auto& sample) { return sample.second.empty(); });
    if (samples.empty()) fail("the command gave no samples");
    std::deque<ImaginedCpu> cpus;
    for (u32 cpu = 0; cpu < cpu_count; ++cpu) cpus.emplace_back(cpu, ring_bytes);

    record::RecordBuffer buffer;
    collect::TimeOrder order;
    double draining = 0;
    double collecting = 0;
    constexpr u64 milliseconds = 3000;
    // A ring asks to be drained when a quarter of it is full.
    const u64 between_drains = std::clamp<u64>(ring_bytes / 4 / samples.front().first.size(), 1, 25);
    for (u64 now = 1; now <= milliseconds; ++now) {
        for (u32 cpu = 0; cpu < cpu_count; ++cpu) {
            const auto& [record, stack] = samples[(now + cpu * samples.size() / cpu_count) % samples.size()];
            cpus[cpu].write(record, stack, now * millisecond + cpu);
        }
        const bool hands_over = now % 25 == 0;
        if (now % between_drains != 0 && !hands_over) continue;
        const double start = cpu_seconds();
        for (ImaginedCpu& cpu : cpus)
            cpu.ring().drain([&](Bytes record) { return buffer.add(record, events::Role::sampling, raw.decoder); },
                             [&](events::StackLoan& loan) { buffer.recall(loan); });
        const double middle = cpu_seconds();
        draining += middle - start;
        if (!hands_over) continue;
        for (collect::TimedRecord& record : buffer.take()) order.add(std::move(record));
        collector.process(order.release(now * millisecond));
        if (now % 700 == 0) writer.flush();
        collecting += cpu_seconds() - middle;
    }
    const auto count = static_cast<double>(collector.counts().samples);
    fmt::print(
        "{:4} CPUs, rings of {:4} KiB: {:.2f} us a sample to drain, {:.2f} us to collect, {:.1f}% cut; time for {:.0f} "
        "CPUs at 1 kHz\n",
        cpu_count, ring_bytes >> 10, 1e6 * draining / count, 1e6 * collecting / count,
        100 * static_cast<double>(collector.counts().stacks.all_cut()) / count,
        count / 1000 / std::max(draining, collecting));
}

}  // namespace
}  // namespace kprof::replay

int main(int count, char** arguments) try {
    if (count < 2) kprof::fail("usage: replay COMMAND [ARG...]");
    const auto raw = kprof::test::record_raw({arguments + 1, arguments + count});
    // An ordinary user's smallest ring for whole copies, and root's on 256 CPUs.
    for (const size_t ring_bytes : {size_t{512} << 10, size_t{2} << 20}) {
        for (const unsigned cpus : {128U, 256U}) kprof::replay::measure(raw, cpus, ring_bytes);
    }
} catch (const std::exception& error) {
    std::fputs((kprof::describe(error) + '\n').c_str(), stderr);
    return 1;
}
