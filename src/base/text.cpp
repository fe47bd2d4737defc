#include "base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>
#include <span>

#include "base/error.hpp"

namespace kprof {
namespace {

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

bool ends_with_operator_keyword(std::string_view text) {
    constexpr std::string_view keyword = "operator";
    if (!text.ends_with(keyword)) return false;
    text.remove_suffix(keyword.size());
    return text.empty() || (std::isalnum(static_cast<u8>(text.back())) == 0 && text.back() != '_');
}

size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.size(); ++j) {
            const size_t replaced = diagonal + (letter == b[j] ? 0 : 1);
            diagonal = row[j + 1];
            row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    while (!text.empty()) {
        const std::string_view part = text.substr(0, text.find(separator));
        if (!part.empty()) parts.push_back(part);
        text.remove_prefix(std::min(part.size() + 1, text.size()));
    }
    return parts;
}

std::vector<std::string> split_list(std::string_view text) {
    std::vector<std::string> parts;
    int depth = 0;
    size_t start = 0;
    for (size_t i = 0; i <= text.size(); ++i) {
        if (i == text.size() || (text[i] == ',' && depth == 0)) {
            if (const auto part = trim(text.substr(start, i - start)); !part.empty()) parts.emplace_back(part);
            start = i + 1;
        } else if (ends_with_operator_keyword(text.substr(0, i)) && text[i] != '(' && text[i] != '[') {
            // The sign of an operator is no bracket.
            i = std::max(i, std::min(text.find_first_not_of("<=>-", i), text.size()) - 1);
        } else if (text[i] == '(' || text[i] == '<' || text[i] == '[') {
            ++depth;
        } else if ((text[i] == ')' || text[i] == '>' || text[i] == ']') && depth > 0) {
            --depth;
        }
    }
    return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    return fmt::to_string(fmt::join(parts, separator));
}

std::string_view next_line(std::string_view& text) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    return line;
}

std::string_view next_word(std::string_view& text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    size_t size = 0;
    while (size < text.size() && !is_blank(text[size])) ++size;
    const std::string_view word = text.substr(0, size);
    text.remove_prefix(size);
    return word;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string folder_of(std::string_view path) {
    const size_t slash = path.rfind('/');
    return slash == std::string_view::npos ? "." : std::string(path.substr(0, slash));
}

std::string expand_tabs(std::string_view line) {
    std::string expanded;
    for (const char c : line) expanded.append(c == '\t' ? 8 - expanded.size() % 8 : 1, c == '\t' ? ' ' : c);
    return expanded;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
    return std::any_of(starts.begin(), starts.end(),
                       [text](std::string_view start) { return text.starts_with(start); });
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
}

std::optional<u64> parse_unsigned(std::string_view text, int base) {
    if (base != 10 && (text.starts_with("0x") || text.starts_with("0X"))) {
        text.remove_prefix(2);
        base = 16;
    }
    u64 value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base == 0 ? 10 : base);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return value;
}

std::optional<double> parse_real(std::string_view text) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
    return value;
}

double seconds(std::string_view word) {
    const auto number = parse_real(trim(word));
    if (!number || *number < 0 || *number > 1e9) fail("'{}' is not a number of seconds", word);
    return *number;
}

std::optional<std::vector<u32>> parse_ranges(std::string_view text) {
    constexpr u64 longest_range = 1 << 16;
    std::vector<u32> numbers;
    for (const std::string_view range : split(text, ',')) {
        const size_t dash = range.find('-');
        const auto first = parse_unsigned(trim(range.substr(0, dash)));
        const auto last = dash == std::string_view::npos ? first : parse_unsigned(trim(range.substr(dash + 1)));
        if (!first || !last || *last < *first || *last - *first > longest_range || *last > INT32_MAX)
            return std::nullopt;
        for (u64 number = *first; number <= *last; ++number) numbers.push_back(static_cast<u32>(number));
    }
    if (numbers.empty()) return std::nullopt;
    std::sort(numbers.begin(), numbers.end());
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    return numbers;
}

std::string to_hex(std::string_view bytes) {
    return fmt::format("{:02x}", fmt::join(std::span(reinterpret_cast<const u8*>(bytes.data()), bytes.size()), ""));
}

std::string from_hex(std::string_view hex) {
    std::string bytes;
    for (size_t i = 0; i + 1 < hex.size(); i += 2)
        bytes += static_cast<char>(parse_unsigned(hex.substr(i, 2), 16).value_or(0));
    return bytes;
}

bool glob_match(const std::string& pattern, const std::string& text) {
    // What comes before the first wildcard rules most texts out, and sooner than fnmatch would.
    const size_t plain = std::strcspn(pattern.c_str(), "*?[\\");
    return text.compare(0, plain, pattern, 0, plain) == 0 &&
           (pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0);
}

std::string suggest(std::string_view wrong, const std::vector<std::string>& candidates) {
    const std::string question = did_you_mean(wrong, candidates);
    return question.empty() ? "" : "; " + question;
}

std::string did_you_mean(std::string_view wrong, const std::vector<std::string>& candidates) {
    constexpr size_t most = 4;
    const std::string wanted = lower_case(wrong);
    const size_t tolerance = std::max<size_t>(2, wanted.size() / 3);
    std::vector<std::pair<size_t, std::string>> near;
    for (const std::string& candidate : candidates) {
        if (candidate.empty()) continue;
        const std::string name = lower_case(candidate);
        const bool similar_size = name.size() <= wanted.size() + tolerance && wanted.size() <= name.size() + tolerance;
        const size_t distance = similar_size ? edit_distance(wanted, name) : tolerance + 1;
        if (distance <= tolerance) {
            near.emplace_back(distance, candidate);
        } else if (wanted.size() >= 3 && contains(name, wanted)) {
            near.emplace_back(tolerance + name.size(), candidate);
        }
    }
    std::sort(near.begin(), near.end());
    near.erase(std::unique(near.begin(), near.end()), near.end());
    std::vector<std::string> names;
    for (size_t i = 0; i < std::min(most, near.size()); ++i) names.push_back(near[i].second);
    return names.empty() ? "" : fmt::format("did you mean {}?", join(names, " or "));
}

std::string format_number(double number) {
    if (number == std::floor(number)) return fmt::format("{:.0f}", number);
    const int digits = 13 - static_cast<int>(std::floor(std::log10(std::abs(number))));
    std::string text = fmt::format("{:.{}f}", number, std::clamp(digits, 1, 30));
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
    return text;
}

std::string format_count(double count) {
    const std::string plain = format_number(std::round(std::abs(count) * 1000) / 1000);
    const size_t digits = std::min(plain.find('.'), plain.size());
    std::string text = count < 0 ? "-" : "";
    for (size_t i = 0; i < plain.size(); ++i) {
        if (i > 0 && i < digits && (digits - i) % 3 == 0) text += ',';
        text += plain[i];
    }
    return text;
}

std::string format_duration(double nanoseconds) {
    const double size = std::abs(nanoseconds);
    if (size >= 999.95e6) return fmt::format("{:.2f} s", nanoseconds / 1e9);
    if (size >= 1e6 || size == 0) return fmt::format("{:.1f} ms", nanoseconds / 1e6);
    return fmt::format("{:.1f} us", nanoseconds / 1e3);
}

std::string format_size(double bytes) {
    if (bytes < 0) return '-' + format_size(-bytes);
    if (bytes >= 1e9) return fmt::format("{:.1f} GB", bytes / 1e9);
    if (bytes >= 1e6) return fmt::format("{:.1f} MB", bytes / 1e6);
    return bytes >= 1e3 ? fmt::format("{:.1f} kB", bytes / 1e3) : count_of(std::round(bytes), "byte");
}

std::string count_of(double count, std::string_view noun) {
    return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace kprof
