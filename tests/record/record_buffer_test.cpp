#include "record/record_buffer.hpp"

#include <linux/perf_event.h>

#include "support/catch.hpp"

namespace kprof::record {
namespace {

std::string make_record(u32 type, const std::string& body) {
    ByteWriter out(std::endian::native);
    out.write(perf_event_header{type, 0, static_cast<u16>(body.size() + sizeof(perf_event_header))});
    out.append(body);
    return out.bytes();
}

std::string sample_with_stack(u64 reserved, u64 valid) {
    ByteWriter body(std::endian::native);
    body.write(reserved);
    body.append(std::string(reserved, 's'));
    body.write(valid);
    return make_record(PERF_RECORD_SAMPLE, body.bytes());
}

events::Decoder stack_decoder() {
    events::Decoder decoder;
    decoder.add_event({.sample_type = PERF_SAMPLE_STACK_USER});
    return decoder;
}

}  // namespace

TEST_CASE("a stack stays where it is until it is recalled, and then only its valid part is copied") {
    const events::Decoder decoder = stack_decoder();
    RecordBuffer buffer;
    std::string partial = sample_with_stack(32768, 800);
    const auto loan = buffer.add(partial, events::Role::sampling, decoder);
    CHECK(loan->bytes().data() == partial.data() + 16);
    buffer.recall(*loan);
    partial.assign(partial.size(), 'x');
    CHECK((loan->bytes() == std::string(800, 's') && !loan->is_filled()));

    const auto records = buffer.take();
    CHECK(records[0].stack == loan);
    CHECK(std::get<events::SampleRecord>(decoder.decode(records[0].bytes)).stack.empty());
    CHECK(buffer.add(sample_with_stack(4096, 4096), events::Role::sampling, decoder)->is_filled());
}

TEST_CASE("under pressure stacks are shortened, then samples dropped, all counted, and mappings kept") {
    constexpr size_t capacity = 2 << 20;
    constexpr size_t offered = 5000;
    const events::Decoder decoder = stack_decoder();
    RecordBuffer buffer(capacity);
    const std::string sample = sample_with_stack(16384, 16384);
    for (size_t i = 0; i < offered; ++i) {
        if (const auto loan = buffer.add(sample, events::Role::sampling, decoder)) buffer.recall(*loan);
    }
    CHECK(buffer.bytes_in_use() <= capacity);
    buffer.add(make_record(PERF_RECORD_MMAP2, std::string(80, '\0')), events::Role::tracking, decoder);

    auto kept = buffer.take();
    CHECK(decoder.header(kept.back().bytes).type == PERF_RECORD_MMAP2);
    CHECK(kept.size() - 1 + buffer.losses().dropped == offered);
    const auto short_ones = std::count_if(kept.begin(), kept.end() - 1,
                                          [](const auto& record) { return record.stack->bytes().size() < 2000; });
    CHECK((short_ones > 0 && buffer.losses().dropped > 0));
    CHECK(buffer.losses().shortened == static_cast<u64>(short_ones));
    kept.clear();
    CHECK(buffer.bytes_in_use() < capacity / 4);
}

}  // namespace kprof::record
