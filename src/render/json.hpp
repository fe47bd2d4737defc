#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace kprof::render {

using Json = nlohmann::ordered_json;

constexpr int schema_version = 1;

/// A whole number where it is one, and otherwise without the noise of binary fractions.
inline Json json_number(double value) {
    if (value == std::floor(value) && std::abs(value) < 0x1p63) return static_cast<i64>(value);
    return parse_real(format_number(value)).value_or(value);
}

inline Json json_number(const std::optional<double>& value) { return value ? json_number(*value) : Json(); }

/// The keys `warnings`, as sentences, and `diagnostics`, the same in their two parts.
inline void add_warnings(Json& object, const Diagnostics& warnings) {
    object["warnings"] = warnings.sentences();
    Json& parts = object["diagnostics"] = Json::array();
    for (const Diagnostic& each : warnings.all())
        parts.push_back({{"cause", each.cause}, {"remedy", each.remedy.empty() ? Json() : Json(each.remedy)}});
}

/// Names may hold any bytes. What isn't UTF-8 is replaced, and nothing reaches a terminal unescaped.
inline std::string dump(const Json& value, int indent = 1) {
    return value.dump(indent, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace kprof::render
