#include "trace/records.hpp"

#include <zlib.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "trace/format.hpp"

namespace kprof::trace {
namespace {

constexpr double whole_share = 1e6;

/// The first is the lowest bit.
u64 flags(std::same_as<bool> auto... bits) {
    u64 all = 0;
    unsigned place = 0;
    ((all |= u64{bits} << place++), ...);
    return all;
}

template <typename Enum>
Enum decode_enum(RecordReader& in, Enum last, Enum if_newer) {
    const u64 value = in.varint();
    if (value <= static_cast<u64>(last)) return static_cast<Enum>(value);
    in.met_newer_kind = true;
    return if_newer;
}

/// Format 1.0 has no kinds, and one event that isn't sampled.
EventKind kind_in_format_1(const Event& event) {
    return event.name == "off-cpu" ? EventKind::waiting : EventKind::sampled;
}

/// Shifted by one, so that "none" is zero.
void encode_optional(ByteWriter& out, std::optional<u64> value) { out.varint(value ? *value + 1 : 0); }

std::optional<u64> decode_optional(ByteReader& in) {
    const u64 code = in.varint();
    return code == 0 ? std::nullopt : std::optional(code - 1);
}

void encode_account(ByteWriter& out, const Account& account) {
    for (const u64 time : {account.accounted, account.sampled, account.noise}) out.varint(time);
    out.varint(account.gaps.size());
    for (const u64 time : account.gaps) out.varint(time);
    out.varint(account.parties.size());
    for (const Account::Party& party : account.parties) {
        out.varint(static_cast<u64>(party.gap));
        out.varint(static_cast<u32>(party.pid));
        encode(out, party.name);
    }
}

Account decode_account(RecordReader& in) {
    Account account{in.varint(), in.varint(), in.varint()};
    for (u64 gap = 0, gaps = in.varint(); gap < gaps; ++gap) {
        const u64 time = in.varint();
        in.met_newer_kind |= gap >= account.gaps.size() && time != 0;
        account[gap < account.gaps.size() ? static_cast<Gap>(gap) : Gap::unexplained] += time;
    }
    for (u64 left = in.varint(); left > 0; --left) {
        account.parties.push_back({decode_enum(in, Gap::left_asleep, Gap::unexplained), static_cast<i32>(in.varint())});
        decode(in, account.parties.back().name);
    }
    return account;
}

}  // namespace

std::string make_header(u16 major, u16 minor) {
    ByteWriter out;
    out.append(header_start);
    out.write(major);
    out.write(minor);
    out.write(static_cast<u32>(crc32_z(0, reinterpret_cast<const Bytef*>(out.bytes().data()), out.bytes().size())));
    return out.bytes();
}

void encode(ByteWriter& out, const std::string& text) { out.sized(limits::checked_name(text)); }

void decode(ByteReader& in, std::string& text) { text = limits::checked_name(in.sized()); }

void encode(ByteWriter& out, const Event& event) {
    encode(out, event.name);
    encode(out, event.unit);
    out.varint(event.frequency);
    out.varint(event.period);
    out.varint(flags(event.user, event.kernel, event.preferred));
    out.varint(static_cast<u64>(event.kind));
    if (!event.filter.empty() || event.is_scaled()) encode(out, event.filter);
    if (event.is_scaled())
        out.varint(static_cast<u64>(std::clamp(std::round(event.running_share * whole_share),
                                               event.running_share > 0 ? 1.0 : 0.0, whole_share - 1)));
}

void decode(RecordReader& in, Event& event) {
    decode(in, event.name);
    decode(in, event.unit);
    event.frequency = in.varint();
    event.period = in.varint();
    const u64 bits = in.varint();
    event.user = (bits & 1) != 0;
    event.kernel = (bits & 2) != 0;
    event.preferred = (bits & 4) != 0;
    event.kind = in.empty() ? kind_in_format_1(event) : decode_enum(in, EventKind::recursion, EventKind::unknown);
    if (!in.empty()) decode(in, event.filter);
    event.running_share = in.empty() ? 1 : std::min(static_cast<double>(in.varint()) / whole_share, 1.0);
}

void encode(ByteWriter& out, const Run& run) {
    out.varint(run.unix_start);
    out.varint(run.duration);
    out.varint(run.status);
    out.varint(flags(run.failed, run.cut_off, run.lacks_waits, run.is_open_ended, run.peak_is_bound,
                     run.absence == Run::Absence::asleep, run.absence == Run::Absence::waiting_for_cpu));
    encode_optional(out, run.user_time);
    encode_optional(out, run.system_time);
    out.varint(run.series);
    out.varint(run.round);
    out.varint(run.epoch);
    ByteWriter account;
    if (run.account) encode_account(account, *run.account);
    out.sized(account.bytes());
    encode_optional(out, run.peak_memory);
    out.varint(static_cast<u64>(run.manner));
    if (run.time_by_threads.empty()) return;
    out.varint(run.time_by_threads.size());
    for (const u64 time : run.time_by_threads) out.varint(time);
}

void decode(RecordReader& in, Run& run) {
    run.unix_start = in.varint();
    run.duration = in.varint();
    run.status = static_cast<u32>(in.varint());
    const u64 bits = in.varint();
    run.failed = (bits & 1) != 0;
    run.cut_off = (bits & 2) != 0;
    run.lacks_waits = (bits & 4) != 0;
    run.is_open_ended = (bits & 8) != 0;
    run.peak_is_bound = (bits & 16) != 0;
    run.absence = (bits & 32) != 0   ? Run::Absence::asleep
                  : (bits & 64) != 0 ? Run::Absence::waiting_for_cpu
                                     : Run::Absence::unknown;
    run.user_time = decode_optional(in);
    run.system_time = decode_optional(in);
    run.series = in.varint();
    run.round = in.varint();
    run.epoch = in.empty() ? 0 : in.varint();
    RecordReader account(in.empty() ? Bytes() : in.sized());
    run.account = account.empty() ? std::nullopt : std::optional(decode_account(account));
    in.met_newer_kind |= account.met_newer_kind;
    if (in.empty()) return;
    run.peak_memory = decode_optional(in);
    // No verdict rests on a run that is only for its waits.
    run.manner = decode_enum(in, Run::Manner::for_waits, Run::Manner::for_waits);
    run.time_by_threads.clear();
    for (u64 left = in.empty() ? 0 : in.varint(); left > 0; --left) run.time_by_threads.push_back(in.varint());
}

void encode(ByteWriter& out, const ProcessLife& process) {
    out.varint(process.run);
    out.varint(static_cast<u32>(process.pid) + 1);
    out.varint(static_cast<u32>(process.parent) + 1);
    encode(out, process.comm);
    out.varint(process.start);
    out.varint(process.end - process.start);
    out.varint(process.cpu_time);
    out.varint(flags(process.began_earlier, process.ended_later));
    encode_optional(out, process.arguments ? std::optional((*process.arguments).size()) : std::nullopt);
    if (!process.arguments) return;
    for (const std::string& word : *process.arguments) encode(out, word);
}

void decode(ByteReader& in, ProcessLife& process) {
    process.run = static_cast<RunId>(in.varint());
    process.pid = static_cast<i32>(in.varint() - 1);
    process.parent = static_cast<i32>(in.varint() - 1);
    decode(in, process.comm);
    process.start = in.varint();
    process.end = process.start + in.varint();
    if (process.end < process.start) fail("a process ends before it starts");
    process.cpu_time = in.varint();
    const u64 bits = in.varint();
    process.began_earlier = (bits & 1) != 0;
    process.ended_later = (bits & 2) != 0;
    const std::optional<u64> words = decode_optional(in);
    if (!words) return;
    if (*words > limits::arguments) fail("a process has more than the limit of {} arguments", limits::arguments);
    Arguments::Words arguments;
    while (arguments.size() < *words) decode(in, arguments.emplace_back());
    process.arguments = Arguments(std::move(arguments));
}

void encode(ByteWriter& out, const Image& image) {
    encode(out, image.file_name());
    encode(out, image.path);
    out.varint(static_cast<u64>(image.kind));
    out.varint(static_cast<u64>(image.space));
    out.varint(static_cast<u64>(image.addressing));
    out.varint(static_cast<u64>(image.naming));
    out.sized(from_hex(image.build_id));
    out.sized(from_hex(image.content_hash));
    encode(out, image.release);
    encode(out, image.version);
    out.varint(image.sections.size());
    for (const auto& [name, distance] : image.sections) {
        encode(out, name);
        out.varint(zigzag(distance));
    }
    for (const u64 number : {flags(image.out_of_tree), image.code.start, image.code.size, u64{image.code.checksum}})
        out.varint(number);
}

void decode(RecordReader& in, Image& image) {
    decode(in, image.name);
    decode(in, image.path);
    image.kind = decode_enum(in, ImageKind::guest, ImageKind::other);
    image.space = decode_enum(in, Space::module, Space::user);
    // No address is looked up in a file under these two.
    image.addressing = decode_enum(in, Addressing::runtime, Addressing::runtime);
    image.naming = decode_enum(in, Naming::full, Naming::full);
    image.build_id = to_hex(in.sized());
    image.content_hash = to_hex(in.sized());
    decode(in, image.release);
    decode(in, image.version);
    for (u64 left = in.varint(); left > 0; --left) {
        std::string name;
        decode(in, name);
        image.sections[name] = unzigzag(in.varint());
    }
    if (in.empty()) return;
    image.out_of_tree = (in.varint() & 1) != 0;
    image.code = {in.varint(), in.varint(), static_cast<u32>(in.varint())};
}

void encode(ByteWriter& out, const Thread& thread) {
    out.varint(static_cast<u32>(thread.pid) + 1);
    out.varint(static_cast<u32>(thread.tid) + 1);
    encode(out, thread.comm);
    encode(out, thread.application);
}

void decode(ByteReader& in, Thread& thread) {
    thread.pid = static_cast<i32>(in.varint() - 1);
    thread.tid = static_cast<i32>(in.varint() - 1);
    decode(in, thread.comm);
    decode(in, thread.application);
}

void encode(ByteWriter& out, const RunningCode& code) {
    out.varint(code.function);
    out.varint(code.instructions.size());
    for (const RunningCode::Instruction& instruction : code.instructions) {
        out.varint(instruction.size);
        encode(out, instruction.text);
        encode_optional(out, instruction.target);
    }
}

void decode(ByteReader& in, RunningCode& code) {
    code.function = static_cast<FunctionId>(in.varint());
    for (u64 left = in.varint(); left > 0; --left) {
        RunningCode::Instruction& instruction = code.instructions.emplace_back();
        instruction.size = static_cast<u32>(in.varint());
        decode(in, instruction.text);
        instruction.target = decode_optional(in);
    }
}

void encode(ByteWriter& out, const Diagnostic& warning) {
    encode(out, warning.cause);
    encode(out, warning.remedy);
}

void decode(ByteReader& in, Diagnostic& warning) {
    decode(in, warning.cause);
    if (!in.empty()) decode(in, warning.remedy);
}

void encode(ByteWriter& out, const Losses& losses) {
    for (const u64 count : {losses.in_kernel, losses.dropped, losses.shortened, losses.throttles,
                            losses.process_records, losses.calls, losses.python_frames}) {
        out.varint(count);
    }
    if (losses.in_hardware != 0) out.varint(losses.in_hardware);
}

void decode(ByteReader& in, Losses& losses) {
    for (u64* count : {&losses.in_kernel, &losses.dropped, &losses.shortened, &losses.throttles,
                       &losses.process_records, &losses.calls}) {
        *count = in.varint();
    }
    losses.python_frames = in.empty() ? 0 : in.varint();
    losses.in_hardware = in.empty() ? 0 : in.varint();
}

}  // namespace kprof::trace
