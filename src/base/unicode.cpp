#include "base/unicode.hpp"

namespace kprof {
namespace {

constexpr char32_t replacement = 0xfffd;

char32_t next_character(std::string_view& text) {
    const auto lead = static_cast<u8>(text.front());
    const auto size = static_cast<size_t>(std::countl_one(lead));
    text.remove_prefix(1);
    if (size == 0) return lead;
    if (size == 1 || size > 4 || text.size() < size - 1) return replacement;
    char32_t code = lead & (0x7fU >> size);
    for (size_t i = 0; i + 1 < size; ++i) {
        if ((static_cast<u8>(text[i]) & 0xc0) != 0x80) return replacement;
        code = code << 6 | (static_cast<u8>(text[i]) & 0x3fU);
    }
    constexpr std::array<char32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
    if (code < smallest[size] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return replacement;
    text.remove_prefix(size - 1);
    return code;
}

void append_character(std::string& text, char32_t code) {
    if (code < 0x80) {
        text += static_cast<char>(code);
        return;
    }
    const int trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(0xff80U >> trailing | code >> (6 * trailing));
    for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

/// Includes what reorders or breaks a line, and what XML forbids.
bool is_control(char32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

size_t width_of(char32_t code) {
    if (code < 0x1100) return code >= 0x300 && code < 0x370 ? 0 : 1;
    const bool wide = code < 0x1160 || (code >= 0x2e80 && code < 0xa4d0) || (code >= 0xac00 && code < 0xd7a4) ||
                      (code >= 0xff01 && code < 0xff61) || code >= 0x1f300;
    return wide ? 2 : 1;
}

std::string from_utf16(Bytes file, std::endian order) {
    std::string text;
    ByteReader in(file, order);
    while (in.remaining() >= 2) {
        char32_t code = in.read<u16>();
        if (code >= 0xd800 && code < 0xdc00 && in.remaining() >= 2) {
            code = 0x10000 + ((code - 0xd800) << 10) + (in.read<u16>() & 0x3ffU);
        }
        append_character(text, code);
    }
    return text;
}

}  // namespace

std::string printable(std::string_view text) {
    if (std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
    std::string clean;
    while (!text.empty()) {
        const char32_t code = next_character(text);
        append_character(clean, is_control(code) ? ' ' : code);
    }
    return clean;
}

size_t display_width(std::string_view text) {
    size_t width = 0;
    while (!text.empty()) width += width_of(next_character(text));
    return width;
}

std::string clip(std::string_view text, size_t width) {
    if (display_width(text) <= width) return std::string(text);
    std::string clipped;
    for (size_t used = 0; !text.empty();) {
        const char32_t code = next_character(text);
        used += width_of(code);
        if (used >= width) break;
        append_character(clipped, code);
    }
    return clipped + "…";
}

std::string_view decode_text(Bytes file, std::string& storage) {
    const bool unmarked_little = file.size() >= 4 && file[0] != 0 && file[1] == 0 && file[2] != 0 && file[3] == 0;
    const bool unmarked_big = file.size() >= 4 && file[0] == 0 && file[1] != 0 && file[2] == 0 && file[3] != 0;
    if (file.starts_with("\xff\xfe") || unmarked_little) {
        file = storage = from_utf16(file, std::endian::little);
    } else if (file.starts_with("\xfe\xff") || unmarked_big) {
        file = storage = from_utf16(file, std::endian::big);
    }
    while (file.starts_with("\xef\xbb\xbf")) file.remove_prefix(3);
    // The end-of-file mark of DOS.
    if (file.ends_with('\x1a')) file.remove_suffix(1);
    const auto is_bare_return = [](char c, char next) { return c == '\r' && next != '\n'; };
    if (file.find('\r') == Bytes::npos || std::adjacent_find(file.begin(), file.end(), is_bare_return) == file.end())
        return file;
    storage = std::string(file);
    for (size_t i = 0; i < storage.size(); ++i) {
        if (is_bare_return(storage[i], storage[i + 1])) storage[i] = '\n';
    }
    return storage;
}

}  // namespace kprof
