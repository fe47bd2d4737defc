#include "runtimes/jitdump.hpp"

#include "base/text.hpp"

namespace kprof::runtimes {
namespace {

constexpr u32 jitdump_magic = 0x4a695444;
constexpr size_t jitdump_header_size = 40;
constexpr size_t record_header_size = 16;
constexpr u32 code_load = 0;
constexpr u32 code_move = 1;

}  // namespace

bool Jitdump::has_such_a_name(std::string_view path) {
    return base_name(path).starts_with("jit-") && path.ends_with(".dump");
}

void Jitdump::read_record(u32 kind, u64 time, ByteReader in, const Announce& announce) const {
    if (kind != code_load && kind != code_move) return;
    Announcement code;
    if (state_ == State::timed) code.after = code.by = time;
    in.skip(16);
    if (kind == code_move) code.moved_from = in.read<u64>();
    code.start = in.read<u64>();
    code.size = in.read<u64>();
    in.skip(8);
    if (kind == code_load) code.name = in.c_string();
    announce(std::move(code));
}

size_t Jitdump::read(Bytes bytes, const Announce& announce) {
    ByteReader in(bytes, std::endian::native);
    try {
        if (state_ == State::unopened && in.remaining() >= jitdump_header_size) {
            ByteReader header(in.rest(), std::endian::native);
            if (header.read<u32>() != jitdump_magic) fail("not a jitdump");
            header.skip(4);
            in.skip(header.read<u32>());
            header.skip(20);
            // The flag says that times come from the processor's counter, which the samples don't use.
            state_ = (header.read<u64>() & 1) != 0 ? State::untimed : State::timed;
        }
        while ((state_ == State::timed || state_ == State::untimed) && in.remaining() >= record_header_size) {
            ByteReader header(in.rest(), std::endian::native);
            const u32 kind = header.read<u32>();
            const u32 size = header.read<u32>();
            const u64 time = header.read<u64>();
            if (size < record_header_size) fail("a record has no size");
            if (size > in.remaining()) break;
            read_record(kind, time, ByteReader(in.take(size).substr(record_header_size), std::endian::native),
                        announce);
        }
    } catch (const Error&) {
        state_ = State::unreadable;
    }
    return state_ == State::unreadable ? bytes.size() : bytes.size() - in.remaining();
}

}  // namespace kprof::runtimes
