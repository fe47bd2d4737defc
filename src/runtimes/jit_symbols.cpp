#include "runtimes/jit_symbols.hpp"

#include "base/text.hpp"

namespace kprof::runtimes {
namespace {

constexpr u32 jitdump_magic = 0x4a695444;
constexpr size_t jitdump_header_size = 40;
constexpr size_t record_header_size = 16;
constexpr u32 code_load = 0;
constexpr u32 code_move = 1;

}  // namespace

void JitSymbols::add(Code code) {
    constexpr u64 largest = u64{1} << 32;
    if (code.size == 0 || code.size > largest || code.name.empty()) return;
    by_size_[static_cast<int>(std::bit_width(code.size))].emplace(code.start, std::move(code));
}

size_t JitSymbols::add_perf_map(Bytes text) {
    const size_t whole_lines = text.rfind('\n') + 1;
    for (Bytes rest = text.substr(0, whole_lines); !rest.empty();) {
        std::string_view line = next_line(rest);
        const auto start = parse_unsigned(next_word(line), 16);
        const auto size = parse_unsigned(next_word(line), 16);
        if (start && size) add({*start, *size, 0, std::string(trim(line))});
    }
    return whole_lines;
}

void JitSymbols::add_jitdump_record(u32 kind, u64 time, ByteReader in) {
    if (kind != code_load && kind != code_move) return;
    in.skip(16);
    const u64 start = in.read<u64>();
    if (kind == code_load) {
        const u64 size = in.read<u64>();
        in.skip(8);
        add({start, size, time, std::string(in.c_string())});
    } else if (const Code* moved = find(start, time, time)) {
        add({in.read<u64>(), in.read<u64>(), time, moved->name});
    }
}

size_t JitSymbols::add_jitdump(Bytes bytes) {
    ByteReader in(bytes, std::endian::native);
    try {
        if (dump_ == Dump::unopened && in.remaining() >= jitdump_header_size) {
            ByteReader header(in.rest(), std::endian::native);
            if (header.read<u32>() != jitdump_magic) fail("not a jitdump");
            header.skip(4);
            in.skip(header.read<u32>());
            header.skip(20);
            // The flag says that times come from the processor's counter, which the samples don't use.
            dump_ = (header.read<u64>() & 1) != 0 ? Dump::untimed : Dump::timed;
        }
        while ((dump_ == Dump::timed || dump_ == Dump::untimed) && in.remaining() >= record_header_size) {
            ByteReader header(in.rest(), std::endian::native);
            const u32 kind = header.read<u32>();
            const u32 size = header.read<u32>();
            const u64 time = header.read<u64>();
            if (size < record_header_size) fail("a record has no size");
            if (size > in.remaining()) break;
            add_jitdump_record(kind, dump_ == Dump::timed ? time : 0,
                               ByteReader(in.take(size).substr(record_header_size), std::endian::native));
        }
    } catch (const Error&) {
        dump_ = Dump::unreadable;
    }
    return dump_ == Dump::unreadable ? bytes.size() : bytes.size() - in.remaining();
}

std::vector<const JitSymbols::Code*> JitSymbols::covering(u64 address) const {
    std::vector<const Code*> found;
    for (const auto& [bits, codes] : by_size_) {
        const u64 reach = std::min(address, u64{1} << bits);
        for (auto entry = codes.lower_bound(address - reach); entry != codes.end() && entry->first <= address;
             ++entry) {
            if (address - entry->first < entry->second.size) found.push_back(&entry->second);
        }
    }
    return found;
}

const JitSymbols::Code* JitSymbols::find(u64 address, u64 from, u64 until) const {
    std::vector<const Code*> candidates = covering(address);
    const bool timed =
        std::any_of(candidates.begin(), candidates.end(), [](const Code* code) { return code->time != 0; });
    if (timed) {
        u64 latest_before = 1;
        for (const Code* code : candidates)
            latest_before = code->time <= from ? std::max(latest_before, code->time) : latest_before;
        std::erase_if(candidates, [&](const Code* code) { return code->time < latest_before || code->time > until; });
    }
    const bool agree = std::all_of(candidates.begin(), candidates.end(),
                                   [&](const Code* code) { return code->name == candidates.front()->name; });
    return agree && !candidates.empty() ? candidates.front() : nullptr;
}

}  // namespace kprof::runtimes
