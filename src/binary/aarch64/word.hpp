#pragma once

#include <optional>
#include <vector>

#include "base/bytes.hpp"

namespace kprof::binary::aarch64 {

/// One instruction, and what its bits say of the flow of control.
struct Word {
    static constexpr u64 size = 4;

    u32 bits = 0;

    [[nodiscard]] constexpr bool is(u32 mask, u32 pattern) const { return (bits & mask) == pattern; }
    [[nodiscard]] constexpr u32 field(unsigned lowest, unsigned width) const {
        return bits >> lowest & ((1U << width) - 1);
    }
    [[nodiscard]] constexpr i64 signed_field(unsigned lowest, unsigned width) const {
        return static_cast<i64>(u64{bits} >> lowest << (64 - width)) >> (64 - width);
    }
    /// The register that it writes, loads or stores, and the one that it starts from.
    [[nodiscard]] constexpr u32 target() const { return field(0, 5); }
    [[nodiscard]] constexpr u32 source() const { return field(5, 5); }

    // Each of these takes in its forms with pointer authentication.
    [[nodiscard]] constexpr bool calls() const { return is(0xfc000000, 0x94000000) || is(0xfeff0000, 0xd63f0000); }
    [[nodiscard]] constexpr bool jumps() const { return is(0xfc000000, 0x14000000) || is(0xfeff0000, 0xd61f0000); }
    [[nodiscard]] constexpr bool returns() const { return is(0xffff0000, 0xd65f0000) || is(0xffff0000, 0xd69f0000); }
    [[nodiscard]] constexpr bool branches() const { return is(0xff000000, 0x54000000) || is(0x7c000000, 0x34000000); }
    /// `udf` or `brk`.
    [[nodiscard]] constexpr bool traps() const { return bits >> 16 == 0 || is(0xffe0001f, 0xd4200000); }
    [[nodiscard]] constexpr bool goes_straight_on() const {
        return !calls() && !jumps() && !returns() && !branches() && !traps();
    }
    /// Such as `nop`, `bti` and `paciasp`, which older processors pass over.
    [[nodiscard]] constexpr bool is_hint() const { return is(0xfffff01f, 0xd503201f); }

    /// Where a direct call, jump or branch at `address` leads.
    [[nodiscard]] std::optional<LinkAddress> destination(LinkAddress address) const {
        if (!is(0x7c000000, 0x14000000) && !branches()) return std::nullopt;
        const unsigned width = is(0x7e000000, 0x36000000) ? 14 : 19;
        return address + static_cast<u64>(branches() ? signed_field(5, width) : signed_field(0, 26)) * size;
    }
    /// The page that an `adrp` at `address` stands for.
    [[nodiscard]] std::optional<LinkAddress> page(LinkAddress address) const {
        if (!is(0x9f000000, 0x90000000)) return std::nullopt;
        return LinkAddress{((address.value >> 12) + static_cast<u64>(signed_field(5, 19)) * 4 + field(29, 2)) << 12};
    }
    /// For `ldr xN, [source, #offset]`.
    [[nodiscard]] std::optional<u64> load_offset() const {
        return is(0xffc00000, 0xf9400000) ? std::optional(u64{field(10, 12)} * 8) : std::nullopt;
    }
};

inline std::vector<Word> words_in(Bytes code) {
    std::vector<Word> words;
    for (ByteReader in(code); in.remaining() >= Word::size;) words.push_back({in.read<u32>()});
    return words;
}

}  // namespace kprof::binary::aarch64
