#include "python/line_tables.hpp"

namespace kprof::python {
namespace {

/// Until 3.9: pairs of how far the next line's code is, and by how much its number differs.
i64 line_in_lnotab(Bytes table, bool is_whole, i64 line, i64 instruction) {
    i64 start = 0;
    for (size_t i = 0; i + 1 < table.size(); i += 2) {
        start += static_cast<u8>(table[i]);
        if (start > instruction) return line;
        line += static_cast<signed char>(table[i + 1]);
    }
    return is_whole ? line : 0;
}

/// 3.10: pairs of the length of a stretch of code, and by how much its line differs.
i64 line_in_linetable(Bytes table, i64 line, i64 instruction) {
    constexpr i64 no_line = -128;
    i64 end = 0;
    for (size_t i = 0; i + 1 < table.size(); i += 2) {
        end += static_cast<u8>(table[i]);
        const i64 change = static_cast<signed char>(table[i + 1]);  // NOLINT(bugprone-signed-char-misuse)
        line += change != no_line ? change : 0;
        if (end > instruction) return line;
    }
    return 0;
}

/// Six bits to a byte, the lowest first; the lowest bit of all is the sign.
i64 signed_number(Bytes bytes) {
    i64 value = 0;
    for (size_t i = 0; i < std::min<size_t>(bytes.size(), 6); ++i) {
        value |= i64{bytes[i] & 63} << 6 * i;
        if ((bytes[i] & 64) == 0) break;
    }
    return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

/// From 3.11: entries whose first byte alone has the top bit, and gives their form and the length of their code.
i64 line_in_locations(Bytes table, i64 line, i64 instruction) {
    enum Form { same_line = 10, two_lines_on = 12, without_columns = 13, with_everything = 14 };
    i64 end = 0;
    for (size_t i = 0; i < table.size(); ++i) {
        if ((table[i] & 128) == 0) continue;
        const int form = table[i] >> 3 & 15;
        if (form >= same_line && form <= two_lines_on) line += form - same_line;
        if (form == without_columns || form == with_everything) line += signed_number(table.substr(i + 1));
        end += i64{2} * ((table[i] & 7) + 1);
        if (end > instruction) return line;
    }
    return 0;
}

}  // namespace

u32 line_of(Bytes table, bool is_whole, u8 minor, i32 first_line, i32 instruction) {
    const i64 line = instruction < 0 ? first_line
                     : minor <= 9    ? line_in_lnotab(table, is_whole, first_line, instruction)
                     : minor == 10   ? line_in_linetable(table, first_line, instruction)
                                     : line_in_locations(table, first_line, instruction);
    return static_cast<u32>(std::clamp<i64>(line, 0, INT32_MAX));
}

}  // namespace kprof::python
