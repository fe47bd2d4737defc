#include "python/messages.hpp"

#include <utf8proc.h>

#include <ctime>

#include "events/decoder.hpp"

namespace kprof::python {
namespace {

std::string read_text(ByteReader& message, const python_text& text) {
    std::string encoded;
    for (ByteReader in(message.take(text.bytes), std::endian::native); !in.empty();) {
        const u32 character = text.width == 1 ? in.read<u8>() : text.width == 2 ? in.read<u16>() : in.read<u32>();
        // That is how Python holds the bytes of a file's name that are no UTF-8.
        const bool is_stray_byte = character >= 0xdc80 && character <= 0xdcff;
        std::array<u8, 4> bytes{static_cast<u8>(character)};
        const auto size = is_stray_byte ? 1 : utf8proc_encode_char(static_cast<i32>(character), bytes.data());
        encoded.append(bytes.begin(), bytes.begin() + size);
    }
    return encoded;
}

}  // namespace

perf_event_attr Message::attributes() {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_BPF_OUTPUT;
    attributes.sample_period = 1;
    attributes.sample_type =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW;
    // Events that share a ring must share a clock.
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    return attributes;
}

Message Message::parse(Bytes record) {
    ByteReader in(record.substr(events::RecordHeader::bytes + sizeof(u64)), std::endian::native);
    Message message{{in.read<u64>()}, {in.read<i32>(), in.read<i32>()}, in.read<u32>()};
    in.skip(sizeof(u32));
    message.body = in.take(in.read<u32>());
    return message;
}

bool Message::is_walk() const { return ByteReader(body, std::endian::native).read<u32>() == PYTHON_WALK; }

void Walk::read(Bytes body) {
    ByteReader in(body, std::endian::native);
    head = in.read<python_walk>();
    frames.resize(head.frames);
    for (python_frame& frame : frames) frame = in.read<python_frame>();
}

CodeDescription CodeDescription::parse(Bytes body) {
    ByteReader in(body, std::endian::native);
    const auto head = in.read<python_code>();
    return {head, read_text(in, head.name), read_text(in, head.file), std::string(in.take(head.table_bytes))};
}

void WalkPairer::offer(const Message& walk) {
    Waiting& waiting = by_cpu_[walk.cpu];
    waiting.is_there = true;
    waiting.ip = walk.ip;
    waiting.tid = walk.task.tid;
    waiting.body = walk.body;
}

Bytes WalkPairer::take(const events::SampleRecord& sample) {
    const auto entry = by_cpu_.find(sample.cpu);
    if (entry == by_cpu_.end() || !std::exchange(entry->second.is_there, false)) return {};
    const Waiting& waiting = entry->second;
    return waiting.ip == sample.ip && waiting.tid == sample.task.tid ? Bytes(waiting.body) : Bytes();
}

void WalkPairer::note_loss() {
    for (auto& [cpu, waiting] : by_cpu_) waiting.is_there = false;
}

}  // namespace kprof::python
