#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace kprof {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

/// The tag keeps addresses of different kinds from being mixed.
template <typename Tag>
struct Address {
    u64 value = 0;

    auto operator<=>(const Address&) const = default;  // NOLINT(modernize-use-nullptr): it sees the implicit 0
    Address operator+(u64 distance) const { return {value + distance}; }
    Address operator-(u64 distance) const { return {value - distance}; }
    u64 operator-(Address other) const { return value - other.value; }
};

/// Where code was in a running process or kernel.
using RuntimeAddress = Address<struct RuntimeTag>;
/// Where its bytes are in the file.
using FileOffset = Address<struct FileTag>;
/// What the symbol table, DWARF and `objdump -d` call it.
using LinkAddress = Address<struct LinkTag>;

/// Whether a number may tell where the kernel lies, and so must stay out of a trace. Small negative ones can't.
constexpr bool is_kernel_address(u64 value) { return value >= 0xff00'0000'0000'0000 && value < 0xffff'ffff'ff00'0000; }

}  // namespace kprof
