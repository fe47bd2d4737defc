#include "events/decoder.hpp"

#include <linux/perf_event.h>

#include "base/text.hpp"

namespace kprof::events {
namespace {

// Newer than the headers of the oldest supported distribution.
constexpr u64 branch_counters = 1U << 19;
constexpr u32 deferred_callchain = 22;

/// The bytes taken up by those of these one-word fields that are present.
size_t size_of_fields(u64 present, u64 fields) { return 8 * static_cast<size_t>(std::popcount(present & fields)); }

Mode mode_of(u16 misc) {
    switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
        case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
            return Mode::unknown;
        case PERF_RECORD_MISC_KERNEL:
            return Mode::kernel;
        case PERF_RECORD_MISC_USER:
            return Mode::user;
        case PERF_RECORD_MISC_GUEST_KERNEL:
            return Mode::guest_kernel;
        case PERF_RECORD_MISC_GUEST_USER:
            return Mode::guest_user;
        default:
            return Mode::other;
    }
}

Task read_task(ByteReader& in) { return {in.read<i32>(), in.read<i32>()}; }

std::vector<CounterValue> read_counters(ByteReader& in, u64 format) {
    const bool group = (format & PERF_FORMAT_GROUP) != 0;
    const size_t times = size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    std::vector<CounterValue> counters;
    u64 left = group ? in.read<u64>() : 1;
    if (group) in.skip(times);
    for (; left > 0; --left) {
        const u64 value = in.read<u64>();
        if (!group) in.skip(times);
        if ((format & PERF_FORMAT_ID) != 0) counters.push_back({in.read<u64>(), value});
        in.skip(size_of_fields(format, format_lost));
    }
    return counters;
}

MapRecord read_map(ByteReader in, const RecordHeader& header) {
    MapRecord map{read_task(in), mode_of(header.misc), {in.read<u64>()}, in.read<u64>(), {in.read<u64>()}};
    map.executable = (header.misc & PERF_RECORD_MISC_MMAP_DATA) == 0;
    if (header.type == PERF_RECORD_MMAP2) {
        if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
            const u8 size = in.read<u8>();
            in.skip(3);
            map.build_id = to_hex(in.take(20).substr(0, size));
        } else {
            in.skip(8);
            map.inode = in.read<u64>();
            in.skip(8);
        }
        in.skip(8);
    }
    map.path = in.c_string();
    return map;
}

}  // namespace

std::optional<size_t> Decoder::event_with_id(u64 id) const {
    const auto found = events_by_id_.find(id);
    return found == events_by_id_.end() ? std::nullopt : std::optional(found->second);
}

RecordHeader Decoder::header(Bytes record) const {
    ByteReader in(record, order_);
    return {in.read<u32>(), in.read<u16>(), in.read<u16>()};
}

size_t Decoder::event_of_sample(Bytes body) const {
    if (layouts_.empty()) fail("a sample comes before any event is described");
    if (layouts_.size() == 1) return 0;
    const u64 type = layouts_.front().sample_type;
    if ((type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) == 0)
        fail("samples don't say which of several events they belong to");
    ByteReader in(body, order_);
    if ((type & PERF_SAMPLE_IDENTIFIER) == 0)
        in.skip(size_of_fields(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
    const u64 id = in.read<u64>();
    const auto event = event_with_id(id);
    if (!event && id != 0) fail("a sample belongs to no known event");
    return event.value_or(0);
}

std::pair<Task, u64> Decoder::trailer(Bytes body) const {
    if (layouts_.empty() || !layouts_.front().sample_id_all) return {};
    u64 type = layouts_.front().sample_type;
    if ((type & PERF_SAMPLE_IDENTIFIER) != 0 && body.size() >= 8) {
        type = layouts_[event_with_id(ByteReader(body.substr(body.size() - 8), order_).read<u64>()).value_or(0)]
                   .sample_type;
    }
    const size_t size = size_of_fields(type, PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                                 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    if (size > body.size()) return {};
    ByteReader in(body.substr(body.size() - size), order_);
    const Task task = (type & PERF_SAMPLE_TID) != 0 ? read_task(in) : Task{};
    return {task, (type & PERF_SAMPLE_TIME) != 0 ? in.read<u64>() : 0};
}

u64 Decoder::time(Bytes record) const {
    const u32 kind = header(record).type;
    const Bytes body = record.substr(RecordHeader::bytes);
    if (kind != PERF_RECORD_SAMPLE) return trailer(body).second;
    const u64 type = layouts_[event_of_sample(body)].sample_type;
    if ((type & PERF_SAMPLE_TIME) == 0) return 0;
    ByteReader in(body, order_);
    in.skip(size_of_fields(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID));
    return in.read<u64>();
}

SampleRecord Decoder::decode_sample(Bytes body, u16 misc) const {
    SampleRecord sample{.event = event_of_sample(body), .mode = mode_of(misc)};
    const Layout& layout = layouts_[sample.event];
    const auto has = [&layout](u64 field) { return (layout.sample_type & field) != 0; };
    ByteReader in(body, order_);
    if (has(PERF_SAMPLE_IDENTIFIER)) in.skip(8);
    if (has(PERF_SAMPLE_IP)) sample.ip = {in.read<u64>()};
    if (has(PERF_SAMPLE_TID)) sample.task = read_task(in);
    in.skip(size_of_fields(layout.sample_type,
                           PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    if (has(PERF_SAMPLE_CPU)) {
        sample.cpu = in.read<u32>();
        in.skip(4);
    }
    sample.period = has(PERF_SAMPLE_PERIOD) ? in.read<u64>() : layout.period;
    if (has(PERF_SAMPLE_READ)) sample.counters = read_counters(in, layout.read_format);
    if (has(PERF_SAMPLE_CALLCHAIN)) sample.callchain = in.take(in.read<u64>(), 8);
    if (has(PERF_SAMPLE_RAW)) sample.raw = in.take(in.read<u32>());
    if (has(PERF_SAMPLE_BRANCH_STACK)) {
        const u64 branches = in.read<u64>();
        in.skip(size_of_fields(layout.branch_sample_type, PERF_SAMPLE_BRANCH_HW_INDEX));
        in.take(branches, 24 + size_of_fields(layout.branch_sample_type, branch_counters));
    }
    if (has(PERF_SAMPLE_REGS_USER)) {
        sample.register_abi = in.read<u64>();
        if (sample.register_abi != PERF_SAMPLE_REGS_ABI_NONE)
            sample.registers = in.take(size_of_fields(layout.user_registers, ~u64{0}));
    }
    // A live sample comes without its stack, which stays in the ring.
    if (has(PERF_SAMPLE_STACK_USER) && !in.empty()) {
        const Bytes copy = in.take(in.read<u64>());
        if (!copy.empty()) sample.stack = copy.substr(0, in.read<u64>());
        sample.after_stack = in.rest();
        sample.stack_filled = !copy.empty() && sample.stack.size() == copy.size();
    }
    if (layout.has_link_register && in.read<u64>() != PERF_SAMPLE_REGS_ABI_NONE) sample.link_register = in.read<u64>();
    return sample;
}

Record Decoder::decode(Bytes record) const {
    const RecordHeader head = header(record);
    const Bytes body = record.substr(RecordHeader::bytes);
    ByteReader in(body, order_);
    const auto flagged = [&head](unsigned flag) { return (head.misc & flag) != 0; };
    switch (head.type) {
        case PERF_RECORD_SAMPLE:
            return decode_sample(body, head.misc);
        case PERF_RECORD_MMAP:
        case PERF_RECORD_MMAP2:
            return read_map(in, head);
        case PERF_RECORD_COMM:
            return CommRecord{read_task(in), std::string(in.c_string()), flagged(PERF_RECORD_MISC_COMM_EXEC)};
        case PERF_RECORD_FORK:
        case PERF_RECORD_EXIT: {
            const Task pids = read_task(in);
            const Task tids = read_task(in);
            if (head.type == PERF_RECORD_EXIT) return ExitRecord{{pids.pid, tids.pid}};
            return ForkRecord{{pids.pid, tids.pid}, {pids.tid, tids.tid}, flagged(PERF_RECORD_MISC_FORK_EXEC)};
        }
        case PERF_RECORD_LOST:
            in.skip(8);
            return LostRecord{in.read<u64>()};
        // Those that perf itself appends have no time; the others are samples that the hardware dropped.
        case PERF_RECORD_LOST_SAMPLES: {
            const bool has_time = trailer(body).second != 0;
            return LostRecord{in.read<u64>(), !has_time, has_time};
        }
        case PERF_RECORD_THROTTLE:
        case PERF_RECORD_UNTHROTTLE:
            in.skip(16);
            return ThrottleRecord{in.read<u64>(), head.type == PERF_RECORD_UNTHROTTLE};
        case PERF_RECORD_SWITCH:
        case PERF_RECORD_SWITCH_CPU_WIDE:
            return SwitchRecord{trailer(body).first, flagged(PERF_RECORD_MISC_SWITCH_OUT),
                                flagged(PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)};
        case PERF_RECORD_KSYMBOL: {
            KernelSymbolRecord symbol{{in.read<u64>()}, in.read<u32>()};
            in.skip(2);
            symbol.removed = (in.read<u16>() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0;
            symbol.name = in.c_string();
            return symbol;
        }
        case deferred_callchain:
            return DeferredChainRecord{trailer(body).first, in.read<u64>(), in.take(in.read<u64>(), 8)};
        default:
            return {};
    }
}

}  // namespace kprof::events
