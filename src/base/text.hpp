#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace kprof {

std::string_view trim(std::string_view text);
/// Leaves out empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);
/// Splits at commas that are outside brackets, so that a C++ or Go name stays in one piece.
std::vector<std::string> split_list(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// These remove what they return from `text`.
std::string_view next_line(std::string_view& text);
std::string_view next_word(std::string_view& text);

std::string_view base_name(std::string_view path);
std::string folder_of(std::string_view path);
std::string lower_case(std::string_view text);
std::string expand_tabs(std::string_view line);
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts);

/// The whole of `text` must be the number. Base 16 allows "0x"; base 0 is decimal unless that prefix is there.
std::optional<u64> parse_unsigned(std::string_view text, int base = 10);
/// Finite numbers only.
std::optional<double> parse_real(std::string_view text);
/// Throws for anything but a number from 0 to a billion.
double seconds(std::string_view word);
/// A list such as "0-3,8".
std::optional<std::vector<u32>> parse_ranges(std::string_view text);

std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view hex);

/// A pattern also matches itself, whatever brackets or stars it holds.
bool glob_match(const std::string& pattern, const std::string& text);
/// "did you mean a or b?", or "" when no candidate is near.
std::string did_you_mean(std::string_view wrong, const std::vector<std::string>& candidates);
/// The same after "; ", to end a message with.
std::string suggest(std::string_view wrong, const std::vector<std::string>& candidates);

/// "1,234", with decimals only where there are any.
std::string format_count(double count);
/// Without exponent or separators, and without the noise of binary fractions.
std::string format_number(double number);
std::string format_duration(double nanoseconds);
std::string format_size(double bytes);
/// "1 sample", "2 samples".
std::string count_of(double count, std::string_view noun);

}  // namespace kprof
