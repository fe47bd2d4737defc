#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "base/types.hpp"

namespace kprof {

/// Binary data that something else owns.
using Bytes = std::string_view;

/// Reads from untrusted bytes, and throws rather than pass their end.
class ByteReader {
public:
    ByteReader() = default;
    explicit ByteReader(Bytes bytes, std::endian order = std::endian::little) : rest_(bytes), order_(order) {}

    [[nodiscard]] bool empty() const { return rest_.empty(); }
    [[nodiscard]] size_t remaining() const { return rest_.size(); }
    [[nodiscard]] Bytes rest() const { return rest_; }

    [[gnu::always_inline]] Bytes take(u64 size) {
        if (size > rest_.size()) overrun(size);
        const Bytes taken(rest_.data(), size);
        rest_.remove_prefix(size);
        return taken;
    }
    /// The product is checked too, since both factors may come from the input.
    Bytes take(u64 count, u64 size) { return take(size != 0 && count > ~u64{0} / size ? ~u64{0} : count * size); }
    void skip(u64 size) { take(size); }

    template <typename T>
    [[gnu::always_inline]] T read() {
        std::array<char, sizeof(T)> raw{};
        std::memcpy(raw.data(), take(sizeof(T)).data(), sizeof(T));
        if (order_ != std::endian::native) std::reverse(raw.begin(), raw.end());
        return std::bit_cast<T>(raw);
    }
    u64 word(size_t size) { return size == 8 ? read<u64>() : read<u32>(); }

    /// Columns of a trace have millions, nearly all of one byte.
    [[gnu::always_inline]] u64 varint() {
        if (rest_.empty() || static_cast<u8>(rest_.front()) >= 0x80) return long_varint();
        return static_cast<u8>(*std::exchange(rest_, {rest_.data() + 1, rest_.size() - 1}).data());
    }
    Bytes sized() { return take(varint()); }

    /// Up to the next NUL, which is consumed, or else the end.
    std::string_view c_string() {
        const std::string_view text = rest_.substr(0, rest_.find('\0'));
        rest_.remove_prefix(std::min(text.size() + 1, rest_.size()));
        return text;
    }

private:
    u64 long_varint() {
        u64 value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const u8 byte = read<u8>();
            value |= u64{byte & 0x7fU} << shift;
            if (byte < 0x80) return value;
        }
        fail("a number is longer than 64 bits");
    }
    [[noreturn, gnu::noinline]] void overrun(u64 size) const {
        fail("{} bytes are called for where {} remain", size, rest_.size());
    }

    Bytes rest_;
    std::endian order_ = std::endian::little;
};

class ByteWriter {
public:
    explicit ByteWriter(std::endian order = std::endian::little) : order_(order) {}

    [[nodiscard]] const std::string& bytes() const { return bytes_; }
    void append(Bytes bytes) { bytes_ += bytes; }

    template <typename T>
    void write(T value) {
        auto raw = std::bit_cast<std::array<char, sizeof(T)>>(value);
        if (order_ != std::endian::native) std::reverse(raw.begin(), raw.end());
        bytes_.append(raw.data(), raw.size());
    }
    void varint(u64 value) {
        for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
        bytes_ += static_cast<char>(value);
    }
    void sized(Bytes bytes) {
        varint(bytes.size());
        append(bytes);
    }

private:
    std::string bytes_;
    std::endian order_;
};

/// Makes a small negative difference a small number.
constexpr u64 zigzag(u64 difference) { return (difference << 1) ^ (0 - (difference >> 63)); }
constexpr u64 unzigzag(u64 code) { return (code >> 1) ^ (0 - (code & 1)); }

/// Starts to bring bytes into the cache.
[[gnu::always_inline]] inline void prefetch(Bytes bytes) {
    for (size_t offset = 0; offset < bytes.size(); offset += 64) __builtin_prefetch(bytes.data() + offset);
}

}  // namespace kprof
