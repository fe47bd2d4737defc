#include "formats/perf_header.hpp"

#include <linux/perf_event.h>

#include "base/clock.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "events/generic_events.hpp"

namespace kprof::formats {
namespace {

enum Feature : u64 {
    build_id = 2,
    hostname,
    release,
    version,
    architecture,
    cpu_count,
    processor_model,
    command_line = 11,
    event_names,
    folder_format = 24
};

/// The positions of perf_event_attr's one-bit fields.
enum Flag : unsigned {
    inherited = 1,
    no_user = 4,
    no_kernel,
    no_hypervisor,
    frequency = 10,
    precise = 15,
    sample_id_all = 18,
    no_host,
    no_guest,
    no_user_chain = 22,
    own_clock = 25
};

class Flags {
public:
    Flags(Bytes bytes, std::endian order) : bytes_(bytes), order_(order) {}
    /// Big-endian compilers fill bit-fields from the top of each byte.
    bool operator[](unsigned bit) const {
        return (static_cast<u8>(bytes_[bit / 8]) >> (order_ == std::endian::big ? 7 - bit % 8 : bit % 8) & 1) != 0;
    }

private:
    Bytes bytes_;
    std::endian order_;
};

/// As perf spells an event that it has no name for.
std::string modifiers_of(const Flags& flags, std::endian order) {
    std::string letters;
    const auto add = [&](Flag exclusion, char letter) { letters.append(flags[exclusion] ? 0 : 1, letter); };
    if (flags[no_kernel] || flags[no_user] || flags[no_hypervisor]) {
        add(no_kernel, 'k');
        add(no_user, 'u');
        add(no_hypervisor, 'h');
    }
    const unsigned low = order == std::endian::big ? precise + 1 : precise;
    letters.append((flags[low] ? 1U : 0U) + (flags[2 * precise + 1 - low] ? 2U : 0U), 'p');
    if (flags[no_host] || flags[no_guest] != letters.empty()) {
        add(no_host, 'H');
        add(no_guest, 'G');
    }
    return letters.empty() ? "" : ":" + letters;
}

std::string read_string(ByteReader& in) { return std::string(ByteReader(in.take(in.read<u32>())).c_string()); }

}  // namespace

void PerfHeader::add_event(Bytes attributes, Bytes ids) {
    if (attributes.size() < PERF_ATTR_SIZE_VER0) fail("an event's attributes are only {} bytes", attributes.size());
    if (events.size() == limits::events) fail("it has more events than the limit of {}", limits::events);
    // Fields that an older perf didn't have read as 0.
    std::string padded(attributes.substr(0, sizeof(perf_event_attr)));
    padded.resize(sizeof(perf_event_attr));
    const auto at = [&](size_t offset) { return ByteReader(Bytes(padded).substr(offset), order); };
    const auto word = [&](size_t offset) { return at(offset).read<u64>(); };
    const Flags flags(Bytes(padded).substr(offsetof(perf_event_attr, read_format) + 8), order);

    Attributes added{at(0).read<u32>(), word(offsetof(perf_event_attr, config))};
    const u64 rate = word(offsetof(perf_event_attr, sample_period));
    added.event = {events::name_of_event(added.type, added.config) + modifiers_of(flags, order),
                   events::unit_of(added.type, added.config),
                   flags[frequency] ? rate : 0,
                   flags[frequency] ? 0 : rate,
                   !flags[no_user],
                   !flags[no_kernel]};
    added.layout = {word(offsetof(perf_event_attr, sample_type)),
                    word(offsetof(perf_event_attr, read_format)),
                    word(offsetof(perf_event_attr, branch_sample_type)),
                    word(offsetof(perf_event_attr, sample_regs_user)),
                    std::max<u64>(rate, 1),
                    flags[sample_id_all]};
    if (flags[frequency] && (added.layout.sample_type & PERF_SAMPLE_PERIOD) == 0) {
        added.layout.period = added.event.is_time() ? second / added.layout.period : 1;
        if (!added.event.is_time()) added.event.unit = "count";
    }
    added.layout.counts_by_thread = flags[inherited] && (added.layout.sample_type & PERF_SAMPLE_TID) != 0;
    added.has_user_chain = !flags[no_user_chain];
    added.is_precise = flags[precise] || flags[precise + 1];
    added.monotonic_clock = flags[own_clock] && at(offsetof(perf_event_attr, clockid)).read<i32>() == CLOCK_MONOTONIC;
    added.longest_chain = at(offsetof(perf_event_attr, sample_max_stack)).read<u16>();
    for (ByteReader in(ids, order); in.remaining() >= 8;) added.ids.push_back(in.read<u64>());
    events.push_back(std::move(added));
}

void PerfHeader::add_build_id(Bytes record) {
    constexpr u16 has_size = 1 << 15;
    ByteReader in(record, order);
    in.skip(4);
    const u16 misc = in.read<u16>();
    in.skip(6);
    const Bytes field = in.take(24);
    const std::string id =
        to_hex(field.substr(0, (misc & has_size) != 0 ? std::min<size_t>(static_cast<u8>(field[20]), 20) : 20));
    const std::string path(in.c_string());
    if (id.find_first_not_of('0') == std::string::npos) return;
    build_ids[path] = id;
    if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
        (path.starts_with("[kernel.") || contains(path, "vmlinux")))
        kernel_build_id = id;
}

void PerfHeader::rename_event(u64 id, std::string_view name) {
    for (Attributes& known : events) {
        if (std::find(known.ids.begin(), known.ids.end(), id) != known.ids.end() && !name.empty())
            known.event.name = name;
    }
}

void PerfHeader::add_feature(u64 feature, Bytes content) {
    const std::map<u64, const char*> plain{{hostname, "host"},
                                           {release, "kernel_release"},
                                           {version, "recorder"},
                                           {architecture, "architecture"},
                                           {processor_model, "processor"}};
    ByteReader in(content, order);
    if (in.empty()) return;
    // `--kcore` alone makes a folder of version 0, with all its records in this file.
    if (feature == folder_format) has_parts = in.read<u64>() != 0;
    if (plain.contains(feature)) facts[plain.at(feature)] = (feature == version ? "perf " : "") + read_string(in);
    if (feature == cpu_count) facts["cpus"] = std::to_string(in.read<u32>());
    while (feature == build_id && in.remaining() >= events::RecordHeader::bytes)
        add_build_id(in.take(events::Decoder(order).header(in.rest()).size));
    for (u32 left = feature == command_line ? in.read<u32>() : 0; left > 0; --left)
        facts["command"] += read_string(in) + (left > 1 ? " " : "");
    if (feature != event_names) return;
    const u32 count = in.read<u32>();
    const u32 size = in.read<u32>();
    for (u32 index = 0; index < count; ++index) {
        in.skip(size);
        const u32 ids = in.read<u32>();
        const std::string name = read_string(in);
        ByteReader id_list(in.take(ids, 8), order);
        if (ids != 0) rename_event(id_list.read<u64>(), name);
        if (index < events.size() && events[index].ids.empty() && !name.empty()) events[index].event.name = name;
    }
}

Processor PerfHeader::processor() const {
    if (const std::string name = fact("architecture"); !name.empty()) return processor_named(name);
    // The frame pointer, the link register, the stack pointer and the address, all beyond x86's general registers.
    constexpr u64 last_of_aarch64 = u64{0xf} << 29;
    const auto has_those = [](const Attributes& each) {
        return (each.layout.user_registers & last_of_aarch64) == last_of_aarch64;
    };
    return std::any_of(events.begin(), events.end(), has_those) ? Processor::aarch64 : Processor::x86_64;
}

}  // namespace kprof::formats
