#pragma once

#include <cmath>
#include <vector>

#include "base/bytes.hpp"
#include "base/limits.hpp"
#include "profile/profile.hpp"

/// What the writer and the reader agree on. kprof-trace(5) is the specification.
namespace kprof::trace {

constexpr u16 oldest_major_version = 1;
constexpr u16 major_version = 2;
constexpr u16 minor_version = 5;

/// A skippable zstd frame of 16 bytes: this text, the two versions, and a CRC-32 of all that comes before it.
constexpr Bytes header_start{"\x5b\x2a\x4d\x18\x10\0\0\0KPROF\0\0\0", 16};
constexpr size_t header_size = header_start.size() + 8;

std::string make_header(u16 major = major_version, u16 minor = minor_version);

/// In the order in which a chunk holds them.
enum class Section : u8 {
    facts = 1,
    events,
    runs,
    images,
    threads,
    source_files,
    functions,
    frames,
    frame_sources,
    renames,
    stacks,
    samples,
    sums,
    losses,
    warnings,
    end,
    /// These come after `frame_sources`.
    frame_hosts,
    /// These come after `runs`.
    processes,
    /// These come after `stacks`.
    field_sets,
    running_code,
    /// It comes directly before the `samples` or `sums` that it is for.
    sample_fields,
};

constexpr Section newest_section = Section::sample_fields;

/// Numbers kept as two planes, their low bytes and the varints of the rest, which compress far better apart.
class ColumnWriter {
public:
    void put(u64 value) {
        low_.write(static_cast<u8>(value));
        high_.varint(value >> 8);
    }
    [[nodiscard]] Bytes low() const { return low_.bytes(); }
    [[nodiscard]] Bytes high() const { return high_.bytes(); }

private:
    ByteWriter low_;
    ByteWriter high_;
};

class ColumnReader {
public:
    explicit ColumnReader(ByteReader& section) : low_(section.sized()), high_(section.sized()) {}

    [[nodiscard]] size_t remaining() const { return low_.remaining(); }
    u64 get() {
        const u64 low = low_.read<u8>();
        return high_.varint() << 8 | low;
    }

private:
    ByteReader low_;
    ByteReader high_;
};

/// Codes references to a table whose entries are mostly first used in order: 0 is the next unused one.
class FreshIds {
public:
    explicit FreshIds(u64 first_unused) : next_(first_unused) {}

    u64 encode(u64 id) {
        const u64 code = id == next_ ? 0 : id + 1;
        next_ = std::max(next_, id + 1);
        return code;
    }
    u64 decode(u64 code) {
        const u64 id = code == 0 ? next_ : code - 1;
        next_ = std::max(next_, id + 1);
        return id;
    }

private:
    u64 next_;
};

/// Likewise for the stacks of samples: 0 is the end of the next unused chain of new stacks.
class FreshStacks {
public:
    FreshStacks(const std::vector<StackNode>& stacks, u64 first_unused) : stacks_(stacks), next_(first_unused) {}

    u64 encode(u64 id) {
        const u64 code = id >= next_ && id == chain_end() ? 0 : id + 1;
        next_ = std::max(next_, id + 1);
        return code;
    }
    u64 decode(u64 code) {
        const u64 id = code == 0 ? chain_end() : code - 1;
        next_ = std::max(next_, id + 1);
        return id;
    }

private:
    [[nodiscard]] u64 chain_end() const {
        u64 id = next_;
        while (id < stacks_.size() - 1 && stacks_[id + 1].caller == id) ++id;
        return id;
    }

    const std::vector<StackNode>& stacks_;
    u64 next_;
};

inline bool fits_trace(const Sample& sample) {
    return sample.count >= 0 && sample.count < limits::amount && std::abs(sample.weight) < limits::amount;
}

/// Each sample is coded against the last one in its chunk with the same event and CPU.
struct Lane {
    u64 thread = 0;
    u64 time = 0;
    u64 weight = 0;
};

}  // namespace kprof::trace
