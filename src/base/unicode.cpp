#include "base/unicode.hpp"

#include <iconv.h>
#include <utf8proc.h>

#include <array>
#include <memory>

namespace kprof {
namespace {

struct Character {
    /// Negative for a byte that is no part of one.
    utf8proc_int32_t code = 0;
    std::string_view bytes;

    /// Includes what reorders or breaks a line, and what XML forbids.
    [[nodiscard]] bool is_control() const {
        return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
               (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
    }
    [[nodiscard]] size_t width() const { return static_cast<size_t>(utf8proc_charwidth(code)); }
};

Character take_character(std::string_view& text) {
    Character next;
    const auto size = utf8proc_iterate(reinterpret_cast<const u8*>(text.data()), std::ssize(text), &next.code);
    next.bytes = text.substr(0, size > 0 ? static_cast<size_t>(size) : 1);
    text.remove_prefix(next.bytes.size());
    return next;
}

bool is_plain_ascii(std::string_view text) {
    return std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
}

std::string convert_utf16(Bytes file) {
    iconv_t opened = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<intptr_t>(opened) == -1) fail("UTF-16 can't be converted here: {}", describe_errno());
    const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
    std::string text(file.size() / 2 * 3, '\0');
    char* in = const_cast<char*>(file.data());
    char* out = text.data();
    size_t unread = file.size();
    size_t room = text.size();
    if (iconv(converter.get(), &in, &unread, &out, &room) == static_cast<size_t>(-1))
        fail("its UTF-16 is damaged or cut short at byte {}", file.size() - unread);
    text.resize(text.size() - room);
    return text;
}

}  // namespace

std::string printable(std::string_view text) {
    if (is_plain_ascii(text)) return std::string(text);
    std::string clean;
    while (!text.empty()) {
        const Character next = take_character(text);
        clean += next.code < 0 ? "\ufffd" : next.is_control() ? " " : next.bytes;
    }
    return clean;
}

size_t display_width(std::string_view text) {
    if (is_plain_ascii(text)) return text.size();
    size_t width = 0;
    while (!text.empty()) width += take_character(text).width();
    return width;
}

std::string clip(std::string_view text, size_t width) {
    if (display_width(text) <= width) return std::string(text);
    std::string clipped;
    for (size_t used = 0; !text.empty();) {
        const Character next = take_character(text);
        used += next.width();
        if (used >= width) break;
        clipped += next.bytes;
    }
    return clipped + "…";
}

std::u32string code_points(std::string_view text) {
    std::u32string codes;
    while (!text.empty()) codes += static_cast<char32_t>(take_character(text).code);
    return codes;
}

std::string to_utf8(char32_t code) {
    std::array<u8, 4> bytes{};
    return {bytes.begin(), bytes.begin() + utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data())};
}

bool has_utf16_mark(Bytes file) { return file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff"); }

std::string_view decode_text(Bytes file, std::string& storage) {
    if (has_utf16_mark(file)) file = storage = convert_utf16(file);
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
