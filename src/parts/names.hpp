#pragma once

#include <string>
#include <string_view>

#include "base/types.hpp"

/// A recording that goes on for ever, as a folder of whole traces.
namespace kprof::parts {

/// Follows the name of a part until that is whole.
constexpr std::string_view open_suffix = ".open";

/// In UTC to the millisecond, so that names sort by time.
std::string name_for(u64 unix_time);
/// Whether that gives such names. No other file is ever renamed or deleted.
bool is_part(std::string_view name);
bool is_open_part(std::string_view name);

}  // namespace kprof::parts
