#include "parts/names.hpp"

#include <fmt/chrono.h>

#include <algorithm>

#include "base/clock.hpp"

namespace kprof::parts {

std::string name_for(u64 unix_time) {
    return fmt::format("{:%Y%m%dT%H%M%S}.{:03}Z.kprof", fmt::gmtime(static_cast<time_t>(unix_time / second)),
                       unix_time % second / millisecond);
}

bool is_part(std::string_view name) {
    const std::string model = name_for(0);
    const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
    return std::equal(name.begin(), name.end(), model.begin(), model.end(),
                      [&](char a, char b) { return a == b || (is_digit(a) && is_digit(b)); });
}

bool is_open_part(std::string_view name) {
    return name.ends_with(open_suffix) && is_part(name.substr(0, name.size() - open_suffix.size()));
}

}  // namespace kprof::parts
