#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/bytes.hpp"

namespace kprof::fuzz {

/// One for each parser. A target may throw `Error`, which is how bad input is refused; anything else is a finding.
const std::map<std::string, std::function<void(Bytes)>>& targets();

}  // namespace kprof::fuzz
