#pragma once

#include "cli/verb.hpp"

namespace kprof::cli {

/// Every verb with its options, and the habits, as JSON. scripts/generate-manual reads it.
std::string option_table(const std::vector<std::unique_ptr<Verb>>& verbs);

}  // namespace kprof::cli
