#pragma once

#include <optional>
#include <vector>

#include "base/hash_map.hpp"
#include "events/records.hpp"

namespace kprof::events {

/// PERF_FORMAT_LOST, which is newer than the headers of the oldest supported distribution.
constexpr u64 format_lost = 1U << 4;

/// The parts of an event's attributes that shape its records.
struct Layout {
    static constexpr u64 only_link_register = u64{1} << 30;

    u64 sample_type = 0;
    u64 read_format = 0;
    u64 branch_sample_type = 0;
    u64 user_registers = 0;
    /// For samples that don't carry their own.
    u64 period = 1;
    bool sample_id_all = true;
    /// The counters that a sample reads are its thread's own, as those of an inherited event are.
    bool counts_by_thread = false;
    /// The stack is followed by AArch64's link register as the interrupt found it, and by nothing else.
    bool has_link_register = false;
};

struct RecordHeader {
    static constexpr size_t bytes = 8;

    u32 type = 0;
    u16 misc = 0;
    u16 size = 0;
};

/// Decodes the records of live rings and of perf.data alike. A record that is too short for its layout throws.
class Decoder {
public:
    explicit Decoder(std::endian order = std::endian::native) : order_(order) {}

    /// Events are numbered as they are added.
    void add_event(const Layout& layout) { layouts_.push_back(layout); }
    void add_id(u64 id, size_t event) { events_by_id_[id] = event; }

    [[nodiscard]] const Layout& layout(size_t event) const { return layouts_[event]; }
    [[nodiscard]] std::optional<size_t> event_with_id(u64 id) const;
    [[nodiscard]] std::endian order() const { return order_; }

    [[nodiscard]] RecordHeader header(Bytes record) const;
    /// For samples that start with their id: whether it is of none of these events, but of one that shares their ring.
    [[nodiscard]] bool is_foreign(Bytes sample) const {
        return !event_with_id(ByteReader(sample.substr(RecordHeader::bytes), order_).read<u64>());
    }
    /// 0 for a record without one.
    [[nodiscard]] u64 time(Bytes record) const;
    /// A record of a kind that profiles don't need gives `std::monostate`.
    [[nodiscard]] Record decode(Bytes record) const;

private:
    [[nodiscard]] size_t event_of_sample(Bytes body) const;
    /// The identifying fields that end every record but a sample.
    [[nodiscard]] std::pair<Task, u64> trailer(Bytes body) const;
    [[nodiscard]] SampleRecord decode_sample(Bytes body, u16 misc) const;

    std::endian order_;
    std::vector<Layout> layouts_;
    WordMap<size_t> events_by_id_;
};

}  // namespace kprof::events
